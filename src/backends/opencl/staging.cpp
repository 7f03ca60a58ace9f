#include "backends/opencl/staging.h"

#include <cstring>

#include "base/arithmetic.h"
#include "base/memory.h"

namespace plait::opencl {

Staging::Staging(const Device& device, cl_command_queue queue)
    : queue_(queue), memory_(device.allocate_on_host(kBytes)) {
  cl_int status = CL_SUCCESS;
  mapped_ = static_cast<std::byte*>(clEnqueueMapBuffer(queue, memory_.handle(), CL_TRUE,
                                                       CL_MAP_READ | CL_MAP_WRITE, 0, kBytes, 0,
                                                       nullptr, nullptr, &status));
  check(status, "clEnqueueMapBuffer");
}

Staging::~Staging() {
  clEnqueueUnmapMemObject(queue_, memory_.handle(), mapped_, 0, nullptr, nullptr);
  clFinish(queue_);
}

std::byte* Staging::take(size_t bytes) {
  return mapped_ + std::exchange(used_, round_up(used_ + bytes, kAlignment));
}

const std::byte* Staging::copy_of(const std::byte* from, size_t bytes) {
  return static_cast<std::byte*>(std::memcpy(take(bytes), from, bytes));
}

std::byte* Staging::room_for(std::byte* to, size_t bytes) {
  std::byte* room = take(bytes);
  deliveries_.push_back({{room, bytes}, to});
  return room;
}

void Staging::deliver() const {
  for (const auto& [from, to] : deliveries_) std::memcpy(to, from.data(), from.size());
}

void Staging::clear() {
  used_ = 0;
  deliveries_.clear();
}

}  // namespace plait::opencl
