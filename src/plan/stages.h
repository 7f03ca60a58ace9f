// Cuts a graph into the stages that run one after another: stretches, and between them the
// operations that are eager or the core's.
//
// A stretch also ends where a shape depends on a value that it computes; that value is then part of
// the next one's key. Stretches are kept long by reading variables early and assigning them late,
// where no other use of the same variable stands in the way.
#pragma once

#include "plan/stretch.h"

namespace plait {

// How a variable is read or assigned.
enum class Access : uint8_t {
  copy,
  borrow,    // nothing changes the variable while the value is in use
  move,      // nothing else needs the value, so the variable may take its memory
  in_place,  // it is one of a stretch's caches, so a read gives only the shape
};

struct Stage {
  StageKind kind;           // planned, eager or core
  OperationId operation{};  // unless planned
  Stretch stretch;          // unless core
  Access access = Access::copy;
};

using Stages = std::vector<Stage>;

// Numbers the stretches from `next_index` on, and advances it.
Stages split_into_stages(const Graph& graph, const Placement& placement, size_t& next_index);

}  // namespace plait
