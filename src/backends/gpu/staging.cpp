#include "backends/gpu/staging.h"

#include <cstring>

#include "base/arithmetic.h"
#include "base/memory.h"

namespace plait::gpu {

std::span<std::byte> Staging::take(size_t bytes) {
  return {mapped_.get() + std::exchange(used_, round_up(used_ + bytes, kAlignment)), bytes};
}

bool Staging::will_deliver_into(std::span<const std::byte> bytes) const {
  return std::ranges::any_of(deliveries_,
                             [&](const Delivery& each) { return share_bytes(each.to, bytes); });
}

std::span<const std::byte> Staging::copy_of(std::span<const std::byte> from) {
  const std::span room = take(from.size());
  std::memcpy(room.data(), from.data(), from.size());
  return room;
}

std::span<std::byte> Staging::room_for(std::span<std::byte> to, Event event) {
  const std::span room = take(to.size());
  deliveries_.push_back({room.data(), to, event});
  return room;
}

void Staging::deliver_until(Event event) {
  auto next = deliveries_.begin();
  for (; next != deliveries_.end() && next->event <= event; ++next) {
    std::memcpy(next->to.data(), next->from, next->to.size());
  }
  deliveries_.erase(deliveries_.begin(), next);
}

void Staging::clear() {
  used_ = 0;
  deliveries_.clear();
}

}  // namespace plait::gpu
