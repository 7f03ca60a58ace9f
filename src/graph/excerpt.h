// Some operations of a graph, copied into a graph of their own.
#pragma once

#include <span>

#include "graph/uses.h"

namespace plait {

struct Excerpt {
  // Its inputs are what the operations need from the rest, and its outputs what the rest needs.
  Graph graph;
  // Those inputs and outputs, as the whole graph numbers them.
  std::vector<TensorId> outer_inputs;
  std::vector<TensorId> outer_outputs;
};

// `operations` are ascending, and keep their order.
Excerpt excerpt(const Graph& whole, const Uses& uses, std::span<const OperationId> operations);

}  // namespace plait
