// One OpenCL device: how it is chosen, what it can take, and its memory.
#pragma once

#include <vector>

#include "backends/opencl/api.h"
#include "backends/queue.h"

namespace plait::opencl {

// A Session's arena, a constant, or a table.
class DeviceMemory final : public Memory {
 public:
  DeviceMemory(MemoryHandle handle, size_t size) : handle_(std::move(handle)), size_(size) {}

  cl_mem handle() const { return handle_.get(); }
  size_t size() const { return size_; }

 private:
  MemoryHandle handle_;
  size_t size_;
};

// Where an operand starts. An absent or empty one may have no buffer.
struct Address {
  cl_mem buffer = nullptr;
  size_t offset = 0;

  static Address of(const Buffer& buffer);
  Address operator+(size_t bytes) const { return {buffer, offset + bytes}; }
  bool operator==(const Address&) const = default;
};

class Device {
 public:
  // `choice` is a number, part of a name, or empty for the first GPU or else the first device.
  explicit Device(const std::string& choice);

  cl_device_id id() const { return id_; }
  cl_context context() const { return context_.get(); }
  // Its name, its platform and its driver's version.
  const std::string& description() const { return description_; }
  // The other devices, as "0: name".
  const std::vector<std::string>& others() const { return others_; }
  bool is_cpu() const { return is_cpu_; }
  int compute_units() const { return compute_units_; }
  // Of a kernel that has no tiling of its own; a power of two.
  int group_size() const { return group_size_; }
  bool takes_group(int items, size_t local_bytes) const {
    return items <= largest_group_ && local_bytes <= local_bytes_;
  }
  // Whether it works in the host's own memory, as a phone's GPU does.
  bool has_unified_memory() const { return has_unified_memory_; }

  DeviceMemory allocate(size_t bytes) const;
  // In memory that the host can map, and that stays where the device's copy engine can reach it.
  DeviceMemory allocate_on_host(size_t bytes) const;
  // A read-only copy.
  DeviceMemory store(const void* data, size_t bytes) const;

 private:
  DeviceMemory make_buffer(cl_mem_flags flags, const void* data, size_t bytes) const;

  cl_device_id id_;
  ContextHandle context_;
  std::string description_;
  std::vector<std::string> others_;
  bool is_cpu_;
  bool has_unified_memory_;
  int compute_units_;
  int largest_group_;
  size_t local_bytes_;
  int group_size_;
  uint64_t largest_buffer_;
};

}  // namespace plait::opencl
