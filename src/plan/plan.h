// A Plan: a graph made ready to run at one set of shapes. Immutable, and shared between Sessions.
#pragma once

#include "backends/backend.h"

namespace plait {

// A tensor lies at `offset` within the storage of `root`, which is often the tensor itself. A root
// is a constant, an input or output of the graph, or a block of the arena.
struct Location {
  TensorId root = kAbsent;  // kAbsent: fused away, or unused
  size_t offset = 0;
  size_t pitch = 0;
  std::optional<size_t> arena_offset;  // of the root
};

struct PlannedStep {
  std::unique_ptr<const Step> step;
  BackendId backend;
  size_t scratch_offset = 0;

  const StepInfo& info() const { return step->info; }
};

struct Plan {
  std::unique_ptr<const Graph> graph;  // steps may point into it
  std::vector<PlannedStep> steps;
  IdVector<TensorId, Location> locations;
  size_t arena_bytes = 0;
  // The most bytes alive at any one step, scratch included: no planner could use fewer.
  size_t arena_lower_bound = 0;
};

}  // namespace plait
