#include "backends/step_table.h"

#include <vector>

namespace plait {

Charge charge_for_table(size_t bytes, const MemoryBudget& memory) {
  constexpr size_t kMostUncountedBytes = 4096;
  return bytes > kMostUncountedBytes ? memory.charge(bytes, "a kernel's table") : Charge();
}

std::shared_ptr<void> allocate_table(size_t bytes, const MemoryBudget& memory) {
  struct Owner {
    Charge charge;
    std::vector<std::byte> items;
  };
  const auto owner = std::make_shared<Owner>();
  owner->charge = charge_for_table(bytes, memory);
  owner->items.resize(bytes);
  return {owner, owner->items.data()};
}

}  // namespace plait
