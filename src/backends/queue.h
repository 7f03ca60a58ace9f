// A Session's connection to a back end: its memory, and its line of work.
#pragma once

#include <cstddef>
#include <memory>

#include "graph/tensor.h"

namespace plait {

// One allocation. A device's back end derives from it to keep its own handle.
class Memory {
 public:
  virtual ~Memory() = default;
  // Null if the host cannot address it.
  virtual std::byte* host() const { return nullptr; }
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

// Work runs in the order given, and one thread at a time gives it. As it stands, this is the queue
// of a back end on the host, where everything is done by the time its call returns.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual std::unique_ptr<Memory> allocate(size_t bytes);
  // Between the back end's memory and layout, and dense NHWC on the host. The host's end must stay
  // untouched until `finish`. Neither buffer has a pitch.
  virtual void upload(const Tensor& tensor, const std::byte* from, const Buffer& to);
  virtual void download(const Tensor& tensor, const Buffer& from, std::byte* to);
  // Waits for all that was enqueued, and throws if any of it failed. The queue stays usable.
  virtual void finish() {}
};

}  // namespace plait
