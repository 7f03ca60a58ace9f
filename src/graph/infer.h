// Shape inference.
#pragma once

#include "base/function_ref.h"
#include "graph/custom_ops.h"
#include "graph/graph.h"

namespace plait {

// Whether every shape operand of the operation is a constant, as `infer_outputs` requires.
bool has_constant_shape_operands(const Graph& graph, const Operation& operation);

// Checks the shapes of a validated operation's inputs and sets those of its outputs.
void infer_outputs(Graph& graph, const Operation& operation, const CustomRegistry& custom_ops = {});

// The same for every operation whose shapes follow from the graph's input shapes and constants.
// The outputs of the others, opaque ones among them, keep the shapes they had.
void infer_shapes(Graph& graph);

// The outputs of an operation whose inputs are all constants and whose shapes are inferred.
using Evaluator = FunctionRef<std::vector<SharedBytes>(const Graph&, const Operation&)>;

void make_outputs_constant(Graph& graph, const Operation& operation, Evaluator evaluate);

}  // namespace plait
