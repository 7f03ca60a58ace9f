// The model that quantization starts from, and against which its error is measured.
#pragma once

#include "graph/model.h"

namespace plait::quantize {

// Its graphs are optimized and have exact shapes, so the values that get ranges are those that a
// run really computes. No `inputs` means the shapes that the model declares.
Model float_model(const Model& model, std::span<const Shape> inputs = {});

// A float32 tensor that is no constant.
inline bool is_activation(const Tensor& tensor) {
  return tensor.dtype == DType::f32 && !tensor.is_constant();
}

// Those that the graph takes, and then those that it computes.
std::vector<TensorId> activations_of(const Graph& graph);

}  // namespace plait::quantize
