// Which steps are sure to have ended before which others start. Memory may be reused on no more.
//
// To know that of every pair would take space and time that grow as the square. So a long Plan runs
// in rounds, each of which ends before the next starts, and only pairs within a round are tracked.
#pragma once

#include <bitset>

#include "plan/plan.h"

namespace plait {

inline constexpr size_t kStepsPerRound = 1024;

// What a step waits for.
struct Dependency {
  size_t round;
  std::vector<size_t> sources;  // the earlier steps of that round that it reads from, ascending
};

using Dependencies = std::vector<Dependency>;  // for each step

Dependencies find_dependencies(std::span<const PlannedStep> steps, size_t tensor_count);

// The same among the steps that are kept, renumbered. What waited for a dropped step waits for
// all that it did.
Dependencies without(const Dependencies& dependencies, const std::vector<bool>& dropped);

class StepOrder {
 public:
  // The linear executor keeps to the order of the list; the others only to the dependencies.
  StepOrder(const Dependencies& dependencies, Executor executor);

  bool precedes(size_t a, size_t b) const {
    return a < b && (phase(a) < phase(b) || steps_[b].ancestors[a % kStepsPerRound]);
  }
  // A step precedes all those of a later phase. In a total order each has one of its own.
  size_t phase(size_t step) const { return steps_.empty() ? step : steps_[step].round; }

 private:
  struct Place {
    size_t round;
    std::bitset<kStepsPerRound> ancestors;  // in its round, by their numbers modulo the size
  };

  std::vector<Place> steps_;  // none in a total order
};

}  // namespace plait
