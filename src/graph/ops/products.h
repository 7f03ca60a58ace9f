// Operations that multiply by weights. Their inputs are x, the weights and an optional bias.
//
// Float32 activations take float32 or float16 weights and bias. Quantized activations take int8 or
// uint8 weights, with one scale and zero point or one for each output channel, and an int32 bias in
// units of input scale times weight scale.
#pragma once

#include "graph/activation.h"
#include "graph/node.h"
#include "graph/window.h"

namespace plait {

// Where the weight for (output channel, row, column, input channel of the group) is stored.
struct FilterStrides {
  int64_t output;
  int64_t row;
  int64_t column;
  int64_t input;
};

// Both operations in the terms of a convolution, which is all that a kernel needs.
struct ConvGeometry {
  int64_t batch;
  SlidingAxis height;
  SlidingAxis width;
  int64_t input_channels;
  int64_t output_channels;
  int64_t groups;
  FilterStrides filter;

  int64_t group_inputs() const { return input_channels / groups; }
  int64_t group_outputs() const { return output_channels / groups; }
  int64_t taps() const { return height.size * width.size; }
  int64_t output_pixels() const { return batch * height.output * width.output; }
  int64_t multiply_adds() const {
    return output_pixels() * output_channels * taps() * group_inputs();
  }
  bool is_depthwise() const { return groups == input_channels && groups == output_channels; }
};

inline void validate_product(const Node& node, int channel_axis) {
  node.expect_operands(2, 1);
  const Tensor& weights = node.input(1);
  expect_numeric(node.input(0), kFloat32 | kQuantized8);
  expect_same_type(node.input(0), node.output());
  if (!node.input(0).is_quantized()) {
    expect_numeric(weights, kFloat32 | kFloat16);
    if (node.has_input(2)) expect_numeric(node.input(2), kFloat32 | kFloat16);
    return;
  }
  expect_supported(is_8_bit(weights.dtype) && weights.is_quantized(),
                   "the weights are {}; expected quantized int8 or uint8", weights.dtype);
  expect_supported(!weights.quantization.per_channel() || weights.quantization.axis == channel_axis,
                   "the weights are quantized along axis {}; expected {}",
                   weights.quantization.axis, channel_axis);
  expect_supported(!node.has_input(2) || node.input(2).dtype == DType::i32,
                   "the bias is not int32");
}

// A 2-D convolution of an NHWC image. The channels form as many groups as the filter's input
// channels go into the image's, so a depthwise convolution is the case of one channel in each.
struct Conv {
  static constexpr const char* kName = "CONV";
  enum class Filter : uint8_t { ohwi, ihwo };

  Window window;
  Filter filter = Filter::ohwi;
  Activation activation;

  void validate(const Node& node) const {
    window.validate();
    validate_product(node, filter == Filter::ohwi ? 0 : 3);
  }

  ConvGeometry geometry(const Node& node) const {
    node.expect_rank(0, 4);
    node.expect_rank(1, 4);
    const Shape& x = node.input(0).shape;
    const Shape& w = node.input(1).shape;
    const Coordinates strides = strides_of(w);
    const size_t out = filter == Filter::ohwi ? 0 : 3;
    const size_t in = 3 - out;
    expect(x[3] > 0 && w[in] > 0 && x[3] % w[in] == 0 && w[out] % (x[3] / w[in]) == 0,
           "the filter {} does not fit the {} channels of the input {}", w, x[3], x);
    return {x[0],
            window.slide(window.height, x[1], w[1]),
            window.slide(window.width, x[2], w[2]),
            x[3],
            w[out],
            x[3] / w[in],
            {strides[out], strides[1], strides[2], strides[in]}};
  }

  Shape infer(const Node& node) const {
    const ConvGeometry conv = geometry(node);
    if (node.has_input(2)) node.expect_elements(2, conv.output_channels);
    return {conv.batch, conv.height.output, conv.width.output, conv.output_channels};
  }
};

// x, flattened to rows as long as the weights' [outputs, inputs], times their transpose.
struct FullyConnected {
  static constexpr const char* kName = "FULLY_CONNECTED";

  bool keep_dims = false;
  Activation activation;

  static void validate(const Node& node) { validate_product(node, 0); }

  static ConvGeometry geometry(const Node& node) {
    node.expect_rank(1, 2);
    const Tensor& x = node.input(0);
    const Shape& w = node.input(1).shape;
    expect(w[1] > 0 && x.elements() % w[1] == 0, "the input {} does not form rows of {}", x, w[1]);
    const SlidingAxis point{1, 1, 1, 1, 1, 0};
    return {x.elements() / w[1], point, point, w[1], w[0], 1, {w[1], 0, 0, 1}};
  }

  Shape infer(const Node& node) const {
    const ConvGeometry rows = geometry(node);
    if (node.has_input(2)) node.expect_elements(2, rows.output_channels);
    if (!keep_dims) return {rows.batch, rows.output_channels};
    Shape shape = node.input(0).shape;
    expect(!shape.empty() && shape.back() == rows.input_channels, "the input {} does not end in {}",
           shape, rows.input_channels);
    shape.back() = rows.output_channels;
    return shape;
  }
};

using ProductOps = OpList<Conv, FullyConnected>;

}  // namespace plait
