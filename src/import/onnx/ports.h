// The inputs and outputs of the main graph: the file's, or those that a caller has chosen.
#pragma once

#include "import/onnx/scope.h"

namespace plait::onnx {

// Throws invalid_argument for a name that the graph lacks.
void check_ports(const GraphDef& graph, const Ports& ports);

// An input that has an initializer is that constant, unless `ports` overrides it.
std::vector<TensorId> bind_inputs(const GraphDef& graph, const Ports& ports, Scope& scope);
// Once the nodes are translated.
std::vector<TensorId> find_outputs(const GraphDef& graph, const Ports& ports, Scope& scope);

// The inputs that have an initializer, but for those that plait could not take from a caller.
std::vector<Tensor> overridable_inputs(const GraphDef& graph);

}  // namespace plait::onnx
