// Gives a quantized graph float32 inputs and outputs, by conversions inside it.
#pragma once

#include "graph/graph.h"

namespace plait::nnfw {

// The graph is to be verified afterwards.
void take_floats(Graph& graph, size_t input);
void give_floats(Graph& graph, size_t output);

}  // namespace plait::nnfw
