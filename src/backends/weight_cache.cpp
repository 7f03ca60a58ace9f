#include "backends/weight_cache.h"

namespace plait {

WeightCache::Entry& WeightCache::entry_for(const SharedBytes& constant, const std::string& form) {
  if (entries_.size() >= sweep_at_) {
    std::erase_if(entries_, [](const auto& entry) { return entry.second.packed.expired(); });
    sweep_at_ = 2 * entries_.size() + 1;
  }
  return entries_[{constant.data(), constant.size(), form}];
}

size_t WeightCache::bytes() const {
  const std::lock_guard lock(mutex_);
  size_t total = 0;
  for (const auto& [key, entry] : entries_) total += entry.packed.expired() ? 0 : entry.bytes;
  return total;
}

}  // namespace plait
