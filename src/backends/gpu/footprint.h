// Which launches must wait for which, going by the memory that they touch.
#pragma once

#include <span>

#include "backends/gpu/launch.h"

namespace plait::gpu {

class Footprint {
 public:
  explicit Footprint(const Launch& launch);

  // Whether one writes what the other reads or writes.
  bool conflicts_with(const Footprint& other) const;

 private:
  std::vector<Operand> operands_;
};

// The work grows as the square of their number.
inline constexpr size_t kMostOrderedLaunches = 1024;

// For each launch, the earlier ones that it must wait for, less those that another of them does.
using Predecessors = std::vector<std::vector<size_t>>;
Predecessors predecessors_among(std::span<const Footprint* const> launches);

}  // namespace plait::gpu
