// Pinned host memory that a queue's transfers pass through, on a device with memory of its own.
//
// A driver makes the host wait for a transfer of ordinary memory. From pinned memory it returns at
// once, so the kernels are enqueued while the input travels, and all outputs share one wait.
#pragma once

#include <span>

#include "backends/gpu/device.h"

namespace plait::gpu {

class Staging {
 public:
  static constexpr size_t kBytes = 8 << 20;
  // The most that one upload takes. The next piece is copied while this one travels.
  static constexpr size_t kPieceBytes = 1 << 20;

  // The stream outlives it.
  Staging(const Device& device, Stream& stream)
      : memory_(device.allocate_on_host(kBytes)), mapped_(stream.map(memory_)) {}

  bool has_room_for(size_t bytes) const { return used_ + bytes <= kBytes; }
  bool will_deliver_into(std::span<const std::byte> bytes) const;

  // Each returns the pinned end of a transfer, which stays in use until `clear`.
  std::span<const std::byte> copy_of(std::span<const std::byte> from);
  // What is there will have arrived when `event` passes.
  std::span<std::byte> room_for(std::span<std::byte> to, Event event);
  // Where a kernel finds it.
  Address address_of(const std::byte* pinned) const {
    return {memory_.handle(), static_cast<size_t>(pinned - mapped_.get())};
  }

  // Copies the downloads that have arrived by `event` to where they were wanted.
  void deliver_until(Event event);
  // The stream must be idle. Downloads that have not been delivered are lost.
  void clear();

 private:
  struct Delivery {
    const std::byte* from;
    std::span<std::byte> to;
    Event event;
  };

  std::span<std::byte> take(size_t bytes);

  DeviceMemory memory_;
  std::shared_ptr<std::byte> mapped_;
  size_t used_ = 0;
  std::vector<Delivery> deliveries_;
};

}  // namespace plait::gpu
