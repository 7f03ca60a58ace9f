// The things that a scheduler places and prices: operations, grouped as a back end would fuse them.
#pragma once

#include "graph/excerpt.h"
#include "graph/infer.h"
#include "schedule/rules.h"

namespace plait {

struct Unit {
  std::vector<OperationId> operations;
  Excerpt part;
  // What it costs depends on these two. The kind has the operations, attributes and types, the
  // shapes of constants and the channels of the rest; the size is the bytes read and written.
  std::string kind;
  int64_t size = 0;
};

// Each comes after those that it reads from. Operations under different rules stay apart.
std::vector<Unit> find_units(const Graph& graph, const Rules& rules);

// The same operations, with the shapes and the results of shape arithmetic that the declared input
// shapes lead to. A file need not state those of its inner tensors, and an ONNX file's never count.
Graph with_declared_shapes(Graph graph, Evaluator evaluate);

}  // namespace plait
