// Pinned host memory that a queue's transfers pass through, on a device with memory of its own.
//
// A driver makes the host wait for a transfer of ordinary memory. From pinned memory it returns at
// once, so the kernels are enqueued while the input travels, and all outputs share one wait.
#pragma once

#include <span>

#include "backends/opencl/device.h"

namespace plait::opencl {

class Staging {
 public:
  static constexpr size_t kBytes = 8 << 20;
  // The most that one transfer takes. The next piece is copied while this one travels.
  static constexpr size_t kPieceBytes = 1 << 20;

  // The queue outlives it.
  Staging(const Device& device, cl_command_queue queue);
  ~Staging();
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;

  bool has_room_for(size_t bytes) const { return used_ + bytes <= kBytes; }
  bool has_deliveries() const { return !deliveries_.empty(); }

  // Each returns the pinned end of a transfer, which stays in use until `clear`.
  const std::byte* copy_of(const std::byte* from, size_t bytes);
  std::byte* room_for(std::byte* to, size_t bytes);

  // Once the queue is idle: hands over the downloads, and forgets them.
  void deliver() const;
  void clear();

 private:
  struct Delivery {
    std::span<const std::byte> from;
    std::byte* to;
  };

  std::byte* take(size_t bytes);

  cl_command_queue queue_;
  DeviceMemory memory_;
  std::byte* mapped_;
  size_t used_ = 0;
  std::vector<Delivery> deliveries_;
};

}  // namespace plait::opencl
