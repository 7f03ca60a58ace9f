// A Session's connection to a back end: its memory, and its line of work.
#pragma once

#include <cstddef>
#include <memory>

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

// Work runs in the order given. As it stands, this is the queue of a back end on the host, where
// everything is done by the time its call returns.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual std::unique_ptr<Memory> allocate(size_t bytes);
  // One end may be on the host, where it must stay untouched until `finish`.
  virtual void copy(const Buffer& from, const Buffer& to, size_t bytes);
  // Waits for all that was enqueued, and throws if any of it failed.
  virtual void finish() {}
};

}  // namespace plait
