// Shape inference.
#pragma once

#include "graph/graph.h"

namespace plait {

// Whether every shape operand of the operation is a constant, as `infer_outputs` requires.
bool has_constant_shape_operands(const Graph& graph, const Operation& operation);

// Checks the shapes of a validated operation's inputs and sets those of its outputs.
void infer_outputs(Graph& graph, const Operation& operation, const CustomRegistry& custom_ops = {});

// The same for every operation whose shapes follow from the graph's input shapes and constants.
// The outputs of the others, custom operators among them, keep the shapes they had.
void infer_shapes(Graph& graph);

}  // namespace plait
