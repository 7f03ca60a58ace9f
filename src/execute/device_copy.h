// A value's bytes in a device's memory, where they may be newer than those on the host.
#pragma once

#include "execute/workspace.h"
#include "plan/stretch.h"

namespace plait {

class DeviceCopy {
 public:
  DeviceCopy(Workspace& workspace, SpaceId space, size_t capacity, const char* purpose);
  // Over the caller's memory. Throws unless that is on the device of one of the back ends.
  static std::unique_ptr<DeviceCopy> borrow(Workspace& workspace, void* address, size_t capacity);

  SpaceId space() const { return space_; }
  size_t capacity() const { return capacity_; }
  Buffer buffer() const { return {.memory = memory_.get()}; }
  const std::shared_ptr<Memory>& memory() const { return memory_; }

  void upload(const Tensor& tensor, const std::byte* host);
  // A Plan has written that tensor here, and not on the host.
  void note_written(const Tensor& tensor);
  // Downloads it, unless the host has it already.
  void bring_home(std::byte* host);

 private:
  DeviceCopy(Queue& queue, SpaceId space, size_t capacity, std::unique_ptr<Memory> borrowed)
      : queue_(queue), space_(space), capacity_(capacity), memory_(std::move(borrowed)) {}

  Queue& queue_;
  SpaceId space_;
  size_t capacity_;
  Charge charge_;
  std::shared_ptr<Memory> memory_;
  Tensor tensor_;
  bool is_newer_ = false;
};

// The value's bytes, for the host to read.
inline const std::byte* host_data(const Argument& value) {
  // A value with a device copy lies in a Result, so its bytes are writable.
  if (value.device != nullptr) value.device->bring_home(const_cast<std::byte*>(value.data));
  return value.data;
}

}  // namespace plait
