// Operations that only a run could give shapes to in general, but not at fixed shapes:
//
//   an If whose condition has become a constant     the branch that it takes
//   a Scan                                          its body, once for each turn
//   a slice of a fixed size, at a computed place    gathers
#pragma once

#include <set>

#include "graph/graph.h"

namespace plait {

// The operation's inputs have exact shapes.
bool is_settled(const Graph& graph, const Operation& operation);

// Replaces those whose first output is listed. `callees` are the model's graphs.
Graph without_settled(Graph graph, const std::set<TensorId>& settled,
                      const IdVector<GraphId, Graph>& callees);

}  // namespace plait
