// When each operation is dealt with, which follows from when its shapes can be known.
#pragma once

#include "graph/graph.h"

namespace plait {

enum class StageKind : uint8_t {
  planned,     // the usual case: a step of a Plan
  shape_time,  // arithmetic on shapes, which is folded away each time a Plan is made
  // Its shape depends on values that may differ on every run, such as a slice at a loop's counter.
  // It runs alone, with no Plan, so that the Plans around it depend only on the shape that results.
  eager,
  core,  // control flow and variables
};

IdVector<OperationId, StageKind> find_stage_kinds(const Graph& graph);

}  // namespace plait
