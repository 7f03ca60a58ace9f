#include "backends/weight_cache.h"

namespace plait {

void WeightCache::sweep() {
  const std::lock_guard lock(mutex_);
  drop_unused();
  if (store_) store_->release_memory();
}

std::string WeightCache::name_of(const SharedBytes& constant) const {
  const std::optional<size_t> number = store_ ? store_->number_of(constant) : std::nullopt;
  return number ? format("#{}", *number)
                : format("{:x}", reinterpret_cast<uintptr_t>(constant.data()));
}

void WeightCache::drop_unused() {
  std::erase_if(entries_, [](const auto& entry) { return entry.second.packed.expired(); });
  sweep_at_ = 2 * entries_.size() + 1;
}

WeightCache::Entry& WeightCache::entry_for(const SharedBytes& constant, const std::string& form) {
  if (entries_.size() >= sweep_at_) drop_unused();
  return entries_[{constant.data(), constant.size(), form}];
}

void WeightCache::expect_room_for(size_t bytes) const {
  const Charge trial = memory_.charge(bytes, "packed weights");
}

SharedBytes WeightCache::find_or_make(const SharedBytes& constant, const std::string& form,
                                      FunctionRef<SharedBytes()> make) {
  if (SharedBytes stored = store_ ? store_->find(constant, form) : SharedBytes()) return stored;
  SharedBytes packed = make();
  constant.release_pages();
  if (store_) store_->add(constant, form, packed);
  return packed;
}

std::shared_ptr<const void> WeightCache::keep(Entry& entry, const SharedBytes& constant,
                                              std::shared_ptr<const void> packed,
                                              size_t bytes) const {
  const auto owner = std::make_shared<std::pair<Charge, std::shared_ptr<const void>>>(
      memory_.charge(bytes, "packed weights"), std::move(packed));
  std::shared_ptr<const void> kept(owner, owner->second.get());
  entry = {constant, kept, bytes};
  return kept;
}

size_t WeightCache::bytes() const {
  const std::lock_guard lock(mutex_);
  size_t total = 0;
  for (const auto& [key, entry] : entries_) total += entry.packed.expired() ? 0 : entry.bytes;
  return total;
}

}  // namespace plait
