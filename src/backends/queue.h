// A Session's connection to a back end: its memory, and its line of work.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "base/function_ref.h"
#include "graph/tensor.h"

namespace plait {

// One allocation. A device's back end derives from it to keep its own handle.
class Memory {
 public:
  virtual ~Memory() = default;
  // Null if the host cannot address it.
  virtual std::byte* host() const { return nullptr; }
  // As a program that uses the device's own API knows it. Null if that API has no pointers.
  virtual void* device_address() const { return nullptr; }
};

// Where a tensor's bytes are. They are aligned for their type and promise no more, and the bytes
// around them may belong to someone else.
struct Buffer {
  std::byte* host = nullptr;  // null on a device
  Memory* memory = nullptr;   // the arena; null for a constant or an array of the caller's
  size_t offset = 0;          // into `memory`
  // Bytes from one run along the last axis to the next; 0 if they are adjacent.
  size_t pitch = 0;

  bool operator==(const Buffer&) const = default;
};

inline bool share_bytes(std::span<const std::byte> a, std::span<const std::byte> b) {
  const std::less<> is_before;
  return !a.empty() && !b.empty() && is_before(a.data(), b.data() + b.size()) &&
         is_before(b.data(), a.data() + a.size());
}

// A point in one queue's line of work. Later points have larger numbers.
enum class Event : uint64_t {};

// Work runs in the order given, and one thread at a time gives it. As it stands, this is the queue
// of a back end on the host, where everything is done by the time its call returns.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual std::unique_ptr<Memory> allocate(size_t bytes);
  // Memory of the caller's on this queue's device. Null if the address is not one of that device's.
  // Throws if its allocation ends too soon.
  virtual std::unique_ptr<Memory> borrow(void* /*address*/, size_t /*bytes*/) { return nullptr; }
  // Later work waits for all that a stream of the caller's, in the device's own API, has so far.
  virtual void follow(void* /*stream*/) {}
  // Between the back end's memory and layout, and dense NHWC on the host. The host's end is in use
  // until `finish`, or a wait for a later event. Neither buffer has a pitch.
  virtual void upload(const Tensor& tensor, const std::byte* from, const Buffer& to);
  virtual void download(const Tensor& tensor, const Buffer& from, std::byte* to);
  // Both buffers are in the back end's memory and layout, and do not overlap.
  virtual void copy(const Tensor& tensor, const Buffer& from, const Buffer& to);
  // Waits for all that was enqueued, and throws if any of it failed. The queue stays usable.
  virtual void finish() {}

  // Sets the device to work on all that was enqueued, without waiting. The event passes once the
  // transfers among that have let go of their host ends; kernels after them may still be running.
  virtual Event mark() { return {}; }
  // Waits for an event, which may have passed long ago. Throws if work before it failed.
  virtual void wait(Event /*event*/) { finish(); }

  // Calls `enqueue`, which runs Tasks and transfers. The queue may give the device each unbroken
  // series of Tasks as one recording, and replay that whenever the same Tasks come in the same
  // order. It notices a Task that has been bound anew, so the caller has nothing to drop.
  virtual void record_or_replay(FunctionRef<void()> enqueue) { enqueue(); }
};

}  // namespace plait
