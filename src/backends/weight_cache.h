// Constants in the form that a back end wants, made once and shared by all of a Program's Plans.
// An entry lasts as long as some step holds it, so the bound on Plans bounds this cache too.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/budget.h"
#include "graph/tensor.h"

namespace plait {

class WeightCache {
 public:
  WeightCache() = default;
  explicit WeightCache(MemoryBudget memory) : memory_(std::move(memory)) {}

  // `form` names the back end and all that the result depends on, other than the constant's
  // bytes. `make()` returns a Packed, which has a `size()` in bytes. The budget must first have
  // room for `expected_bytes`, which are as many as the constant's unless they are given.
  template <class Packed, class Make>
  std::shared_ptr<const Packed> get(const SharedBytes& constant, const std::string& form,
                                    const Make& make, std::optional<size_t> expected_bytes = {}) {
    const std::lock_guard lock(mutex_);
    Entry& entry = entry_for(constant, form);
    if (auto packed = entry.packed.lock()) return std::static_pointer_cast<const Packed>(packed);
    expect_room_for(expected_bytes.value_or(constant.size()));
    const auto packed = std::make_shared<const Packed>(make());
    return std::static_pointer_cast<const Packed>(keep(entry, constant, packed, packed->size()));
  }

  size_t bytes() const;
  // Lets go of the constants whose packed forms are no longer in use.
  void sweep();

 private:
  struct Entry {
    SharedBytes source;  // keeps the key's address from being reused
    std::weak_ptr<const void> packed;
    size_t bytes = 0;
  };

  void drop_unused();
  Entry& entry_for(const SharedBytes& constant, const std::string& form);
  void expect_room_for(size_t bytes) const;
  // Returns `packed` with an owner that also holds its charge.
  std::shared_ptr<const void> keep(Entry& entry, const SharedBytes& constant,
                                   std::shared_ptr<const void> packed, size_t bytes) const;

  MemoryBudget memory_;
  mutable std::mutex mutex_;
  std::map<std::tuple<const std::byte*, size_t, std::string>, Entry> entries_;
  size_t sweep_at_ = 0;
};

}  // namespace plait
