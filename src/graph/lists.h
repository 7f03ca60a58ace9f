// The little constant folding that cannot wait for the optimizer, because a formula's choice
// depends on it: exporters put paddings and axes together from several nodes.
#pragma once

#include "graph/graph.h"

namespace plait {

// Makes the output a constant if that takes no more than moving a few constant elements, or
// reading a shape. All of the operation's shapes are exact.
void fold_list(Graph& graph, const Operation& operation);

}  // namespace plait
