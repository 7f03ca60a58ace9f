// A stretch: as much of a graph as can be planned before it runs.
//
// Most graphs are one stretch. Where a shape depends on a value that the graph computes, the
// stretch ends, and that value becomes an input of the next one and part of its Plan's key.
#pragma once

#include "graph/excerpt.h"
#include "schedule/placement.h"

namespace plait {

// An input as a run presents it.
struct Argument {
  Shape shape;
  const std::byte* data = nullptr;
};

// All that a Plan depends on: the inputs' shapes, and the values of those that are shape operands.
using PlanKey = std::vector<int64_t>;

struct Stretch {
  Excerpt part;
  IdVector<OperationId, BackendId> placement;
  std::vector<size_t> keyed_inputs;  // the inputs whose values decide a shape

  // Reuses the key's memory.
  void make_key(std::span<const Argument> inputs, PlanKey& key) const;
  // The graph with exact shapes, in which the keyed inputs have become constants.
  Graph specialize(std::span<const Argument> inputs, const CustomRegistry& custom_ops) const;
};

std::vector<Stretch> split_into_stretches(const Graph& graph, const Placement& placement);

}  // namespace plait
