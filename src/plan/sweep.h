// A memory planner for blocks so crowded that it would take too long to list their conflicts. It
// goes through time once, as a heap would, and gives each block the tightest gap that is free.
#pragma once

#include "plan/planners.h"

namespace plait {

struct TimedBlock {
  size_t size;
  size_t first;  // it is needed from this time to the last, both included
  size_t last;
};

// `blocks` are in the order in which they are first needed.
ArenaLayout lay_out_by_sweep(const std::vector<TimedBlock>& blocks, size_t alignment);

}  // namespace plait
