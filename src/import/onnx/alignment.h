// A protocol buffer puts a tensor at any offset, and a graph wants its constants aligned.
#pragma once

#include "graph/model.h"

namespace plait::onnx {

// Whether a constant can wait for `with_aligned_constants`. No translator reads such a one's
// values.
inline bool may_be_weights(const Tensor& tensor) {
  constexpr int64_t kFewestWeights = 1024;
  return tensor.dtype == DType::f32 && tensor.rank() >= 2 && tensor.elements() >= kFewestWeights;
}

SharedBytes aligned_copy(const SharedBytes& stored);

// Copies the constants that need it. The weights of products stay where they are in the file.
Model with_aligned_constants(Model model);

}  // namespace plait::onnx
