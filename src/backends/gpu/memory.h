// Memory on a device, and places within it.
#pragma once

#include "backends/queue.h"

namespace plait::gpu {

// A Session's arena, a constant, or a table.
class DeviceMemory final : public Memory {
 public:
  // Only the Device knows what the handle is. Its deleter frees the memory.
  DeviceMemory(std::shared_ptr<void> handle, size_t size, bool is_pointer = false)
      : handle_(std::move(handle)), size_(size), is_pointer_(is_pointer) {}

  void* device_address() const override { return is_pointer_ ? handle() : nullptr; }
  void* handle() const { return handle_.get(); }
  size_t size() const { return size_; }

 private:
  std::shared_ptr<void> handle_;
  size_t size_;
  bool is_pointer_;
};

// Where an operand starts. An absent or empty one may have no buffer.
struct Address {
  void* buffer = nullptr;  // the handle of a DeviceMemory
  size_t offset = 0;

  static Address of(const Buffer& buffer) {
    if (buffer.memory == nullptr) return {};
    return {static_cast<const DeviceMemory*>(buffer.memory)->handle(), buffer.offset};
  }
  Address operator+(size_t bytes) const { return {buffer, offset + bytes}; }
  auto operator<=>(const Address&) const = default;
};

struct Region {
  Address start;
  size_t bytes = 0;
  // If there is a pitch, only so many bytes at the start of each belong to it.
  size_t pitch = 0;
  size_t row_bytes = 0;

  static Region of(const DeviceMemory& memory) { return {{memory.handle()}, memory.size()}; }
};

}  // namespace plait::gpu
