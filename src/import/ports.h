// The same model with other inputs and outputs.
#pragma once

#include "graph/model.h"

namespace plait {

// Any initializer of an ONNX model can be overridden, and any of its values be an output. Other
// formats offer a choice among their own outputs. Kernels that are registered carry over.
Model with_ports(const Model& model, const Ports& ports);

}  // namespace plait
