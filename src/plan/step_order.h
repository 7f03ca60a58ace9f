// Which steps are sure to have ended before which others start. Memory may be reused on no more.
#pragma once

#include "plan/plan.h"

namespace plait {

// For each step, the earlier ones that it reads from, ascending.
using Dependencies = std::vector<std::vector<size_t>>;

Dependencies find_dependencies(std::span<const PlannedStep> steps, size_t tensor_count);

// The same among the steps that are kept, renumbered. What waited for a dropped step waits for
// all that it did.
Dependencies without(const Dependencies& dependencies, const std::vector<bool>& dropped);

class StepOrder {
 public:
  // The linear executor keeps to the order of the list; the others only to the dependencies.
  StepOrder(const Dependencies& dependencies, Executor executor);

  bool is_total() const { return ancestors_.empty(); }
  bool precedes(size_t a, size_t b) const {
    return a < b && (is_total() || (ancestors_[b][a / 64] >> a % 64 & 1) != 0);
  }

 private:
  std::vector<std::vector<uint64_t>> ancestors_;  // a bit for each earlier step
};

}  // namespace plait
