// Operations that multiply by weights. Their inputs are x, the weights and an optional bias.
//
//   x                     weights                             bias
//   float32               any float, or quantized int8        float32
//   quantized 8-bit       quantized int8 or uint8             int32
//   quantized int16       quantized int8 or int16             int32 or int64
//   float64               float64                             none
//   32 or 64-bit integer  the same plain type                 none
//   plain int8            quantized int8 or uint8             float32
//
// "Any float" is float32, float16 or bfloat16, which every back end reads as it is stored.
// Quantized weights have one scale and zero point, or one for each output channel. Beside a float x
// they stand for their float32 values: x is never quantized on the fly. An integer bias is in units
// of input scale times weight scale. With int16 the sum is exact in 64 bits. Plain integers wrap.
//
// A FullyConnected also takes a float32 x with packed weights that suit it (graph/packed.h). If
// their encoding allows it, a back end may first round each block of x to 8 bits. That moves an
// element by at most 1/254 of the largest among the 32 that it is aligned with.
//
// The last row is a dynamic product, which only Conv and FullyConnected can be. The scale and zero
// point of x are two more inputs, as DynamicQuantize gives them, and the output is float32:
// sum * (scale * weight scale) + bias, with each operation rounded.
#pragma once

#include "graph/activation.h"
#include "graph/node.h"
#include "graph/window.h"

namespace plait {

inline constexpr size_t kDynamicScale = 3;
inline constexpr size_t kDynamicZeroPoint = 4;

inline bool is_dynamic_product(const Node& node) { return node.has_input(kDynamicZeroPoint); }

// Checks the number of elements in the operands of a Conv or a FullyConnected after the weights.
void expect_bias_and_encoding(const Node& node, int64_t channels);

// Where the weight for (output channel, row, column, input channel of the group) is stored.
struct FilterStrides {
  int64_t output;
  int64_t row;
  int64_t column;
  int64_t input;
};

// A convolution, or a fully connected layer in its terms: all that a kernel needs.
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
  // Whether each output pixel reads just the input pixel in its place.
  bool is_pointwise() const { return height.is_pointwise() && width.is_pointwise(); }
};

// Leaves room in a 64-bit sum for the products.
constexpr int64_t limit_bias(int64_t bias) {
  constexpr int64_t kLimit = int64_t{1} << 53;
  return std::clamp(bias, -kLimit, kLimit);
}

// A 2-D convolution of an NHWC image. The channels form as many groups as the filter's input
// channels go into the image's, so a depthwise convolution is the case of one channel in each.
struct Conv {
  static constexpr const char* kName = "CONV";
  enum class Filter : uint8_t { ohwi, ihwo, oihw };

  Window window;
  Filter filter = Filter::ohwi;
  Activation activation;

  void validate(const Node& node) const;

  // The weights' axis of output channels.
  size_t channel_axis() const { return filter == Filter::ihwo ? 3 : 0; }

  ConvGeometry geometry(const Node& node) const {
    node.expect_rank(0, 4);
    node.expect_rank(1, 4);
    const Shape& x = node.input(0).shape;
    const Shape& w = node.input(1).shape;
    const Coordinates strides = strides_of(w);
    const size_t out = channel_axis();
    const size_t in = filter == Filter::oihw ? 1 : 3 - out;
    const size_t row = filter == Filter::oihw ? 2 : 1;
    expect(x[3] > 0 && w[in] > 0 && x[3] % w[in] == 0 && w[out] % (x[3] / w[in]) == 0,
           "the filter {} does not fit the {} channels of the input {}", w, x[3], x);
    return {x[0],
            window.slide(window.height, x[1], w[row]),
            window.slide(window.width, x[2], w[row + 1]),
            x[3],
            w[out],
            x[3] / w[in],
            {strides[out], strides[row], strides[row + 1], strides[in]}};
  }

  Shape infer(const Node& node) const {
    const ConvGeometry conv = geometry(node);
    expect_bias_and_encoding(node, conv.output_channels);
    return {conv.batch, conv.height.output, conv.width.output, conv.output_channels};
  }
};

// x, flattened to rows as long as the weights' [outputs, inputs], times their transpose.
// An 8-bit x may have an int16 output.
struct FullyConnected {
  static constexpr const char* kName = "FULLY_CONNECTED";

  bool keep_dims = false;
  Activation activation;
  bool transposed = false;  // the weights are [inputs, outputs]

  void validate(const Node& node) const;

  size_t channel_axis() const { return transposed ? 1 : 0; }

  ConvGeometry geometry(const Node& node) const {
    node.expect_rank(1, 2);
    const Tensor& x = node.input(0);
    const Shape& w = node.input(1).shape;
    const Coordinates strides = strides_of(w);
    const size_t out = channel_axis();
    const int64_t inputs = w[1 - out];
    expect(inputs > 0 && x.elements() % inputs == 0, "the input {} does not form rows of {}", x,
           inputs);
    const SlidingAxis point{1, 1, 1, 1, 1, 0};
    const FilterStrides filter{strides[out], 0, 0, strides[1 - out]};
    return {x.elements() / inputs, point, point, inputs, w[out], 1, filter};
  }

  Shape infer(const Node& node) const {
    const ConvGeometry rows = geometry(node);
    expect_bias_and_encoding(node, rows.output_channels);
    if (!keep_dims) return {rows.batch, rows.output_channels};
    Shape shape = node.input(0).shape;
    expect(!shape.empty() && shape.back() == rows.input_channels, "the input {} does not end in {}",
           shape, rows.input_channels);
    shape.back() = rows.output_channels;
    return shape;
  }
};

// Spreads each pixel of an NHWC image over a window of the output, with an OHWI filter.
//
// Input 3 is the output's shape. Without it the output spans all the windows, less the padding.
// Under SAME that is `size - 1 - (pixels - 1) % stride`, which is MediaPipe's rule.
struct TransposeConv {
  static constexpr const char* kName = "TRANSPOSE_CONV";
  static constexpr uint32_t kShapeOperands = operand_set(3);

  // The axes are those of the convolution that it transposes, whose input is this one's output.
  struct Geometry {
    int64_t batch;
    SlidingAxis height;
    SlidingAxis width;
    int64_t input_channels;
    int64_t output_channels;

    int64_t multiply_adds() const {
      return batch * height.output * width.output * input_channels * height.size * width.size *
             output_channels;
    }
  };

  Window window;
  Activation activation;

  void validate(const Node& node) const;
  Geometry geometry(const Node& node) const;
  Shape infer(const Node& node) const;
};

// Products of the matrices in the last two axes of a and b; the other axes broadcast. b has the
// place of the weights, and there is no bias.
struct BatchMatMul {
  static constexpr const char* kName = "BATCH_MATMUL";

  struct Geometry {
    Shape batch;
    Coordinates a_strides;  // in matrices
    Coordinates b_strides;
    int64_t rows;
    int64_t depth;
    int64_t columns;

    // The matrices that make the output's.
    int64_t a_matrix(int64_t i) const { return offset_of(position_of(i, batch), a_strides); }
    int64_t b_matrix(int64_t i) const { return offset_of(position_of(i, batch), b_strides); }
    int64_t multiply_adds() const { return product(batch) * rows * columns * depth; }
  };

  bool transpose_a = false;
  bool transpose_b = false;

  static void validate(const Node& node);
  Geometry geometry(const Node& node) const;
  Shape infer(const Node& node) const;
};

using ProductOps = OpList<Conv, FullyConnected, TransposeConv, BatchMatMul>;

}  // namespace plait
