// Which box of a drawing feeds which. A box is an operator of the file, a step, or a terminal.
#pragma once

#include <map>
#include <set>
#include <span>

#include "graph/graph.h"

namespace plait {

struct Terminals {
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
};

// By the operator's index: the operands of all the operations that were made for it.
std::map<int, Terminals> ports_of_operators(const Graph& graph);

// For each box, those that it reads from. An operation without a box, such as a reshape that
// became a view, passes on the sources of its inputs.
std::vector<std::set<size_t>> sources_of(const Graph& graph, std::span<const Terminals> boxes);

}  // namespace plait
