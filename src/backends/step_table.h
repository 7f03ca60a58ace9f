// Offsets, factors or the like that a step works out once. A few bytes of a model can ask for
// billions of them, so they count against the memory limit.
#pragma once

#include <span>

#include "base/arithmetic.h"
#include "base/budget.h"

namespace plait {

// A small table is part of what any operation costs, and goes uncounted.
Charge charge_for_table(size_t bytes, const MemoryBudget& memory);
// Zeros, with that charge.
std::shared_ptr<void> allocate_table(size_t bytes, const MemoryBudget& memory);

// Its copies share the items.
template <class T>
class StepTable : public std::span<T> {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  StepTable() = default;
  StepTable(size_t count, const MemoryBudget& memory)
      : StepTable(allocate_table(checked_multiply(count, sizeof(T)), memory), count) {}

 private:
  StepTable(std::shared_ptr<void> owner, size_t count)
      : std::span<T>(static_cast<T*>(owner.get()), count), owner_(std::move(owner)) {}

  std::shared_ptr<void> owner_;
};

}  // namespace plait
