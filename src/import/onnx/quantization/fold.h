// Turns float operations between a dequantization and a quantization into integer ones.
//
// ONNX means these pairs as a request for that, so unlike the optimizer's rewrites this one may
// move a result by a step. It works on the graph's operations, and so serves every operator that is
// spelt in them. What cannot be folded stays in float32.
#pragma once

#include "import/onnx/quantization/twins.h"

namespace plait::onnx {

// `dynamic` has the float tensors whose encoding only a run can tell. Dead code may be left.
Graph fold_quantization(Graph graph, TwinMap dynamic);

}  // namespace plait::onnx
