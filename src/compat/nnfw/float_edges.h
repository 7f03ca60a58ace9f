// Gives a quantized graph float32 inputs and outputs, by conversions inside it.
#pragma once

#include "graph/graph.h"
#include "ports.h"

namespace plait::nnfw {

// The graph is to be verified afterwards.
void take_floats(Graph& graph, size_t input);
void give_floats(Graph& graph, size_t output);
// The same wherever `ports` has floats. Throws if the graph still differs from them then.
void match_edges(Graph& graph, Ports& ports);

}  // namespace plait::nnfw
