// Replaces control flow by the operations that it would run.
#pragma once

#include "graph/graph.h"

namespace plait {

// Inlines each If whose condition is a constant. Returns whether there was one.
bool inline_settled_branches(Graph& graph, const IdVector<GraphId, Graph>& callees);

}  // namespace plait
