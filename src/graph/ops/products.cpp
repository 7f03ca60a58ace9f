#include "graph/ops/products.h"

#include "graph/packed.h"

namespace plait {
namespace {

void validate_weights_and_bias(const Node& node) {
  const Tensor& x = node.input(0);
  const Tensor& weights = node.input(1);
  const bool has_bias = node.has_input(2);
  const auto is_quantized = [&](DType dtype) {
    return weights.dtype == dtype && weights.is_quantized();
  };
  if (!x.is_quantized()) {
    if (!is_quantized(DType::i8) && !weights.blocks) expect_numeric(weights, kFloat32);
    if (has_bias) expect_numeric(node.input(2), kFloat32);
    return;
  }
  const bool is_wide = x.dtype == DType::i16;
  const DType other = is_wide ? DType::i16 : DType::u8;
  expect_supported(is_quantized(DType::i8) || is_quantized(other),
                   "the weights are {}; expected quantized int8 or {}", weights.dtype, other);
  if (has_bias && is_wide) expect_numeric(node.input(2), kIndex);
  expect_supported(!has_bias || is_wide || node.input(2).dtype == DType::i32,
                   "the bias is not int32");
}

void expect_channel_axis(const Tensor& weights, size_t axis) {
  const Quantization& quantization = weights.quantization;
  expect_supported(!quantization.per_channel() || quantization.axis == static_cast<int>(axis),
                   "the weights are quantized along axis {}; expected {}", quantization.axis, axis);
}

bool is_plain(const Tensor& tensor, DType dtype) {
  return tensor.dtype == dtype && !tensor.is_quantized();
}

void validate_uniform_types(const Node& node) {
  expect_same_type(node.input(0), node.input(1));
  expect_same_type(node.input(0), node.output());
  expect_supported(!node.has_input(2), "has a bias beside {}", node.input().dtype);
}

void validate_dynamic_product(const Node& node) {
  node.expect_operands(2, 3);
  const Tensor& weights = node.input(1);
  expect_supported(is_plain(node.input(), DType::i8), "has a scale as an input, but no plain int8");
  expect_supported(is_8_bit(weights.dtype) && weights.is_quantized(),
                   "the weights are {}; expected quantized int8 or uint8", weights.dtype);
  if (node.has_input(2)) expect_numeric(node.input(2), kFloat32);
  expect(node.has_input(kDynamicScale), "has a zero point but no scale");
  expect_numeric(node.input(kDynamicScale), kFloat32);
  expect_same_type(node.input(), node.input(kDynamicZeroPoint));
  expect_numeric(node.output(), kFloat32);
}

void validate_types(const Node& node, bool may_widen = false) {
  if (is_numeric(node.input(), kInteger | kFloat64) && size_of(node.input().dtype) >= 4) {
    return validate_uniform_types(node);
  }
  expect_numeric(node.input(0), kFloat32 | kQuantized8 | kQuantized16);
  const bool widens = is_8_bit(node.input(0).dtype) && is_numeric(node.output(), kQuantized16);
  if (!may_widen || !widens) expect_same_type(node.input(0), node.output());
  validate_weights_and_bias(node);
}

// For a Conv or a FullyConnected.
void validate_operands(const Node& node, bool may_widen = false) {
  if (is_dynamic_product(node)) return validate_dynamic_product(node);
  node.expect_operands(2, 1);
  validate_types(node, may_widen);
}

// The axis of the convolution that is being transposed, when nothing states its input's size.
SlidingAxis implied_axis(const WindowAxis& axis, bool same, int64_t positions, int64_t size) {
  expect(size >= 1, "the window is empty");
  SlidingAxis sliding{0, positions, size, axis.stride, 1, 0};
  const int64_t cut = same ? std::max<int64_t>(0, size - 1 - (positions - 1) % axis.stride)
                           : int64_t{axis.pad_before} + axis.pad_after;
  sliding.input = sliding.span(positions) - cut;
  sliding.pad = same ? cut / 2 : axis.pad_before;
  if (positions == 0) sliding.input = same ? 0 : std::max<int64_t>(sliding.input, 0);
  expect(sliding.input > 0 || positions == 0, "the padding leaves no output");
  return sliding;
}

Shape leading_dimensions(Shape matrices) {
  Shape leading;
  for (size_t axis = 0; axis + 2 < matrices.size(); ++axis) leading.push_back(matrices[axis]);
  return leading;
}

}  // namespace

void expect_bias_and_encoding(const Node& node, int64_t channels) {
  if (node.has_input(2)) node.expect_elements(2, channels);
  if (!is_dynamic_product(node)) return;
  node.expect_elements(kDynamicScale, 1);
  node.expect_elements(kDynamicZeroPoint, 1);
}

void Conv::validate(const Node& node) const {
  validate_operands(node);
  window.validate();
  expect_channel_axis(node.input(1), channel_axis());
}

void FullyConnected::validate(const Node& node) const {
  validate_operands(node, /*may_widen=*/true);
  if (node.input(1).blocks && !suits_products(node.input(1), 1 - channel_axis())) {
    fail_for_packed_elements();
  }
  expect_channel_axis(node.input(1), channel_axis());
}

void TransposeConv::validate(const Node& node) const {
  node.expect_operands(2, 2);
  window.validate();
  expect_supported(window.height.dilation == 1 && window.width.dilation == 1, "is dilated");
  validate_types(node);
  expect_channel_axis(node.input(1), 0);
  if (node.has_input(3)) expect_numeric(node.input(3), kIndex);
}

TransposeConv::Geometry TransposeConv::geometry(const Node& node) const {
  node.expect_rank(0, 4);
  node.expect_rank(1, 4);
  const Shape& x = node.input(0).shape;
  const Shape& w = node.input(1).shape;
  expect(x[3] > 0 && w[3] == x[3], "the filter {} does not fit the input {}", w, x);
  if (!node.has_input(3)) {
    return {x[0], implied_axis(window.height, window.same, x[1], w[1]),
            implied_axis(window.width, window.same, x[2], w[2]), x[3], w[0]};
  }
  expect(x[1] > 0 && x[2] > 0, "the input {} has no pixel", x);
  node.expect_elements(3, 4);
  const Shape y = node.integers(3);
  check_shape(y);
  expect(y[0] == x[0] && y[3] == w[0], "the input {} and the filter {} cannot give the shape {}", x,
         w, y);
  Geometry conv{x[0], window.slide(window.height, y[1], w[1]),
                window.slide(window.width, y[2], w[2]), x[3], w[0]};
  // Converters leave sizes that are off by one. The output's alone decides the padding.
  expect(std::abs(conv.height.output - x[1]) <= 1 && std::abs(conv.width.output - x[2]) <= 1,
         "the input {} and the filter {} cannot give the shape {}", x, w, y);
  conv.height.output = x[1];
  conv.width.output = x[2];
  return conv;
}

Shape TransposeConv::infer(const Node& node) const {
  const Geometry conv = geometry(node);
  if (node.has_input(2)) node.expect_elements(2, conv.output_channels);
  return {conv.batch, conv.height.input, conv.width.input, conv.output_channels};
}

void BatchMatMul::validate(const Node& node) {
  node.expect_operands(2);
  validate_types(node);
}

BatchMatMul::Geometry BatchMatMul::geometry(const Node& node) const {
  const Shape& a = node.input(0).shape;
  const Shape& b = node.input(1).shape;
  expect(a.size() >= 2 && b.size() >= 2, "the inputs {} and {} are not both matrices", a, b);
  const size_t column_axis = b.size() - (transpose_b ? 2 : 1);
  const int64_t depth = a[a.size() - (transpose_a ? 2 : 1)];
  expect(depth == b[b.size() - (transpose_b ? 1 : 2)], "cannot multiply {}{} by {}{}", a,
         transpose_a ? " transposed" : "", b, transpose_b ? " transposed" : "");
  expect_channel_axis(node.input(1), column_axis);
  const Shape batch = broadcast(leading_dimensions(a), leading_dimensions(b));
  return {batch,
          broadcast_strides(leading_dimensions(a), batch),
          broadcast_strides(leading_dimensions(b), batch),
          a[a.size() - (transpose_a ? 1 : 2)],
          depth,
          b[column_axis]};
}

Shape BatchMatMul::infer(const Node& node) const {
  const Geometry matrices = geometry(node);
  Shape shape = matrices.batch;
  shape.push_back(matrices.rows);
  shape.push_back(matrices.columns);
  return shape;
}

}  // namespace plait
