// The unit of work that a back end hands to the core.
//
// A Step is immutable and shared by every Session that runs its Plan. It says what it reads, writes
// and needs; the core decides where all that lives. Binding it to those buffers makes a Task, which
// belongs to one Session.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backends/queue.h"
#include "base/thread_pool.h"
#include "graph/graph.h"

namespace plait {

// An input that a step copies, unchanged, into its output.
struct Piece {
  TensorId input;
  size_t offset = 0;  // in bytes, of its first element
  size_t pitch = 0;   // see Buffer::pitch
};

struct StepInfo {
  std::string kernel;                   // for profiles
  std::vector<OperationId> operations;  // what it computes, the main one first
  std::vector<TensorId> inputs;         // constants may be left out
  std::vector<TensorId> outputs;
  size_t scratch_bytes = 0;
  // More scratch, for each of so many threads. A thread has the same place in every step of its
  // back end, which therefore stays in its cache and out of the others'.
  size_t thread_scratch_bytes = 0;
  int scratch_threads = 1;
  int64_t multiply_adds = 0;

  // Inputs whose very bytes the output may take over, if nothing needs them afterwards.
  std::vector<TensorId> overwritable;
  // For a step that only copies: all that it copies. The core may have a piece live right there, in
  // which case the step must skip it, and drops a step that has nothing left to copy.
  std::vector<Piece> pieces;
  // Whether it honours a pitch in its output's Buffer. Inputs never have one, except such pieces.
  bool writes_with_pitch = false;
  // Whether it takes its operands' shapes from the graph each time it runs, and all of the above
  // but `pieces` and `multiply_adds` holds for any. An OpenPlan then keeps it when a length
  // changes.
  bool reads_lengths = false;

  // Lists one operation with all its operands.
  static StepInfo of(const Graph& graph, OperationId operation, std::string kernel);
};

using Buffers = IdVector<TensorId, Buffer>;

// Where a step's operands are. Host addresses may change between runs, as callers bind their own
// arrays, so a Task looks them up each time. Buffers on a device stay put.
class Frame {
 public:
  // The pitch of `thread_scratch` is from one thread's to the next.
  Frame(const Buffers& buffers, Buffer scratch, Buffer thread_scratch = {})
      : buffers_(&buffers), scratch_(scratch), thread_scratch_(thread_scratch) {}

  const Buffer& buffer(TensorId tensor) const { return (*buffers_)[tensor]; }
  const Buffer& scratch() const { return scratch_; }
  std::byte* thread_scratch(int thread) const {
    return thread_scratch_.host + thread * thread_scratch_.pitch;
  }

  // Null for an absent operand.
  template <class T = std::byte>
  T* data(TensorId tensor) const {
    return tensor == kAbsent ? nullptr : reinterpret_cast<T*>(buffer(tensor).host);
  }

 private:
  const Buffers* buffers_;
  Buffer scratch_;
  Buffer thread_scratch_;
};

class Task {
 public:
  virtual ~Task() = default;
  // Allocates nothing. May only enqueue the work, which the queue's `finish` then waits for.
  virtual void run(Crew& crew) = 0;
};

class Step {
 public:
  virtual ~Step() = default;
  // `queue` was opened by this step's back end. It, the step and the buffers outlive the Task.
  virtual std::unique_ptr<Task> bind(const Frame& frame, Queue& queue) const = 0;
  // Takes up the shapes that the graph has now, for less than compiling costs, and with its Tasks
  // still bound. Of `info`, only the scratch and `multiply_adds` may change. If it gives false, it
  // is compiled again. Only an OpenPlan calls this, whose steps are not shared.
  virtual bool refit() { return false; }

  StepInfo info;
};

using Steps = std::vector<std::unique_ptr<Step>>;

// A step that works on host memory and needs no state beyond its scratch.
class HostStep : public Step {
 public:
  virtual void run(const Frame& frame, Crew& crew) const = 0;
  std::unique_ptr<Task> bind(const Frame& frame, Queue& queue) const final;
};

// The copies that an operation states, without the empty ones.
std::vector<StridedCopy> copies_of(const Graph& graph, const Operation& operation);

// The pieces of a Reshape, of a strided copy that moves nothing, or of a Concat whose inputs are
// contiguous, or evenly spaced rows, in its output. None for any other operation.
std::vector<Piece> pieces_of(const Graph& graph, const Operation& operation);

}  // namespace plait
