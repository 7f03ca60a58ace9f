// What lies where in a Plan's arenas, and when: read back from the offsets that it will run with.
#pragma once

#include "plan/plan.h"

namespace plait {

struct ArenaBlock {
  enum class Kind : uint8_t { tensors, scratch, thread_scratch };

  Kind kind = Kind::tensors;
  size_t offset = 0;
  size_t bytes = 0;
  std::vector<size_t> steps;      // that use it, ascending; it lives from the first to the last
  std::vector<TensorId> tensors;  // several, if they are views of it or take turns in place
};

struct ArenaMap {
  SpaceId space;
  size_t bytes = 0;
  std::vector<ArenaBlock> blocks;  // by first use
};

// Of each memory space in which the Plan has a block.
std::vector<ArenaMap> map_arenas(const Plan& plan, const Backends& backends);

}  // namespace plait
