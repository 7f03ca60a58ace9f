// The weights of a layer or a table, and the narrow constants that stand for them.
#pragma once

#include "graph/graph.h"

namespace plait::quantize {

// Weights that share a 4-bit scale. It is the shortest block that XNNPACK takes.
inline constexpr int64_t kBlockLength = 32;

// A row for each output channel, so a filter is OHWI and a matrix is [outputs, inputs].
struct Weights {
  std::string name;
  Shape shape;
  std::vector<float> values;
  int64_t taps = 1;  // that add neighbouring pixels into one output

  int64_t rows() const { return shape[0]; }
  int64_t depth() const { return product(shape, 1); }
  std::span<const float> row(int64_t i) const {
    return std::span(values).subspan(i * depth(), depth());
  }
};

// Of any layer. That of a transposed convolution has the axes of the one that it transposes.
ConvGeometry geometry_of(const Graph& graph, const Operation& layer);

// Which input of a layer or a table they are.
inline size_t weights_input(const Operation& operation) { return operation.has_weights() ? 1 : 0; }
inline TensorId weights_id(const Operation& operation) {
  return operation.inputs[weights_input(operation)];
}
Weights weights_of(const Graph& graph, const Operation& operation);
// Gives it another constant, which has the layout of Weights.
void set_weights(Graph& graph, Operation& operation, Tensor constant);

// With a scale for each row, which is no less than that row's `least_scales`, if there are any.
// Only uint8 has zero points.
Tensor in_integers(const Weights& weights, DType dtype, std::span<const float> least_scales = {});

// A matrix of signed 4-bit codes. Each block has the scale with which it loses least.
Tensor in_blocks(const Weights& weights);

Tensor in_float16(const Weights& weights);

}  // namespace plait::quantize
