// A stretch: as much of a graph as can be planned before it runs. Most graphs are just one.
#pragma once

#include "graph/excerpt.h"
#include "graph/infer.h"
#include "graph/stage_kinds.h"
#include "schedule/placement.h"

namespace plait {

class DeviceCopy;

// An input as a run presents it.
struct Argument {
  Shape shape;
  const std::byte* data = nullptr;
  // If a device has the value too. `data` may then be out of date: see execute/device_copy.h.
  DeviceCopy* device = nullptr;
};

// All that a Plan depends on: the inputs' shapes, and the values of those that decide a shape.
using PlanKey = std::vector<int64_t>;

// With exact shapes, and without its shape arithmetic.
struct Specialized {
  Graph graph;
  IdVector<OperationId, BackendId> placement;
  std::vector<TensorId> residents;  // inputs and outputs that may be in a device's memory
};

// A variable that a stretch updates in place: one input and one output are its very bytes.
struct Cache {
  TensorId handle;  // in the whole graph
  size_t input;
  size_t output;
};

struct Stretch {
  size_t index = 0;  // among all of a Program's
  Excerpt part;
  IdVector<OperationId, BackendId> placement;
  IdVector<OperationId, StageKind> kinds;
  std::vector<size_t> keyed_inputs;  // the inputs whose values decide a shape
  std::vector<Cache> caches;

  // Whether the operation is worked out with the Plan, at the shapes that `exact` has.
  bool is_folded(OperationId id, const Graph& exact) const;
  // Reuses the key's memory.
  void make_key(std::span<const Argument> inputs, PlanKey& key) const;
  // The keyed inputs become constants, and so may outputs.
  Specialized specialize(std::span<const Argument> inputs, const CustomRegistry& custom_ops,
                         Evaluator evaluate) const;
};

}  // namespace plait
