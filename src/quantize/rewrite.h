// From a float graph and a blueprint to the quantized graph.
#pragma once

#include "quantize/blueprint.h"
#include "quantize/weights.h"

namespace plait::quantize {

// Its shapes are exact, and its inputs and outputs keep their names and their order.
Graph quantized_graph(const Graph& graph, const Statistics& statistics, const Blueprint& blueprint);

// The constant that a layer or a table has in one of the forms of weights.
Tensor narrow_weights(const Weights& weights, Form form);

}  // namespace plait::quantize
