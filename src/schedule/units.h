// The things that a scheduler places and prices: operations, grouped as the back ends would fuse
// them.
#pragma once

#include "backends/backend.h"
#include "graph/excerpt.h"
#include "graph/infer.h"

namespace plait {

struct Unit {
  std::vector<OperationId> operations;  // ascending
  Excerpt part;
  // What it costs depends on these two. The kind has the operations, attributes and types, the
  // shapes of constants and the channels of the rest; the size is the bytes read and written.
  std::string kind;
  int64_t size = 0;
};

// The same operations, with the shapes and the results of shape arithmetic that the declared input
// shapes lead to. A file need not state those of its inner tensors, and an ONNX file's never count.
struct DeclaredGraph {
  Graph graph;
  std::vector<OperationId> steps;  // those that a Plan would run, and whose shapes are known
};
DeclaredGraph with_declared_shapes(Graph graph, Evaluator evaluate);

// For each operation, the back ends that it may go to.
using Contenders = IdVector<OperationId, std::vector<BackendId>>;

// Each comes after those that it reads from. A group that any contender would form lies within one
// unit, unless its members have other contenders: a function that a GPU lacks must not keep the
// convolution before it from there.
std::vector<Unit> find_units(const DeclaredGraph& declared, const Contenders& contenders,
                             FunctionRef<Groups(BackendId, const Partition&)> groups_on);

}  // namespace plait
