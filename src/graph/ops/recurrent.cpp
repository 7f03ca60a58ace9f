#include "graph/ops/recurrent.h"

#include <cmath>

namespace plait {
namespace {

void expect_input_type(const Node& node, size_t i, DType dtype) {
  if (!node.has_input(i)) return;
  const Tensor& tensor = node.input(i);
  expect_supported(widened(tensor.dtype) == dtype, "'{}' is {}; expected {}", tensor.name,
                   tensor.dtype, dtype);
}

// All but the lengths, if the operation has such an input.
void expect_only_floats(const Node& node, size_t lengths = SIZE_MAX) {
  for (size_t i = 0; i < node.input_count(); ++i)
    expect_input_type(node, i, i == lengths ? DType::i32 : DType::f32);
}

void expect_signed_8_bit(const Node& node, size_t i) {
  expect_input_type(node, i, DType::i8);
  expect_numeric(node.input(i), kQuantized8);
}

void expect_symmetric(const Node& node, size_t i, Numeric kind) {
  expect_numeric(node.input(i), kind);
  expect_supported(node.input(i).zero_point() == 0, "'{}' has a zero point", node.input(i).name);
}

void expect_cell_outputs(const Node& node) {
  expect_same_type(node.input(), node.output());
  for (size_t i = 1; i < node.output_count(); ++i) {
    expect_same_encoding(node.input(i), node.output(i));
  }
}

const Shape& matrix_shape(const Node& node, size_t i) {
  node.expect_rank(i, 2);
  expect(node.input(i).elements() > 0, "the weights {} are empty", node.input(i));
  return node.input(i).shape;
}

void expect_matrix(const Node& node, size_t i, int64_t rows, int64_t columns) {
  expect(matrix_shape(node, i) == Shape{rows, columns}, "'{}' is {}; expected [{}, {}]",
         node.input(i).name, node.input(i), rows, columns);
}

void expect_cell_elements(const Node& node, size_t i, int64_t count) {
  if (!node.has_input(i)) return;
  expect(node.input(i).elements() == count, "'{}' is {}; expected {} elements", node.input(i).name,
         node.input(i), count);
}

// All that x and the weights that meet it tell.
CellGeometry sequence_geometry(const Node& node, size_t weights, Traversal traversal) {
  const Shape& x = node.input().shape;
  const Shape& w = matrix_shape(node, weights);
  expect((x.size() == 2 || x.size() == 3) && x.back() == w[1],
         "the input is {}; expected 2 or 3 dimensions that end in {}", x, w[1]);
  CellGeometry cell{1, x[0], w[1], w[0], w[0], w[0], product(w)};
  if (x.size() == 3) {
    cell.steps = x[traversal.time_major ? 0 : 1];
    cell.batch = x[traversal.time_major ? 1 : 0];
  }
  check_shape({cell.batch, cell.sums});
  return cell;
}

Shape cell_output_shape(const Node& node, const CellGeometry& cell, size_t output) {
  Shape shape = node.input(output).shape;
  if (output == 0) shape.back() = cell.outputs;
  return shape;
}

void validate_scales(const Lstm::Scales& scales, int gates, bool has_norms) {
  for (int gate = 0; gate < gates && has_norms; ++gate) {
    expect(scales.gates[gate].sum > 0, "a gate that is normalized has no scale");
  }
  expect(scales.unprojected > 0, "the value before the projection has no scale");
  expect(scales.unprojected_zero_point >= -128 && scales.unprojected_zero_point <= 128,
         "the value before the projection has the zero point {}", scales.unprojected_zero_point);
}

}  // namespace

void Rnn::validate(const Node& node) {
  node.expect_operands(5, 1, 2);
  expect_only_floats(node, kLengths);
  expect_cell_outputs(node);
}

CellGeometry Rnn::geometry(const Node& node) const {
  CellGeometry cell = sequence_geometry(node, kWeights, traversal);
  expect_matrix(node, kRecurrentWeights, cell.units, cell.units);
  expect_cell_elements(node, kBias, cell.units);
  expect_cell_elements(node, kHidden, cell.batch * cell.units);
  expect_cell_elements(node, kLengths, cell.batch);
  cell.weights += cell.units * cell.units;
  return cell;
}

Shape Rnn::infer(const Node& node, size_t output) const {
  return cell_output_shape(node, geometry(node), output);
}

void Gru::validate(const Node& node) {
  node.expect_operands(7, 1, 2);
  expect_only_floats(node, kLengths);
  expect_cell_outputs(node);
}

CellGeometry Gru::geometry(const Node& node) const {
  CellGeometry cell = sequence_geometry(node, kWeights, traversal);
  expect(cell.sums % kGates == 0, "{} rows of weights do not form 3 gates", cell.sums);
  cell.outputs = cell.units = cell.sums / kGates;
  expect_matrix(node, kGateWeights, 2 * cell.units, cell.units);
  expect_matrix(node, kCandidateWeights, cell.units, cell.units);
  for (const Input i : {kBias, kRecurrentBias}) expect_cell_elements(node, i, cell.sums);
  expect_cell_elements(node, kHidden, cell.batch * cell.units);
  expect_cell_elements(node, kLengths, cell.batch);
  cell.weights += cell.sums * cell.units;
  return cell;
}

Shape Gru::infer(const Node& node, size_t output) const {
  return cell_output_shape(node, geometry(node), output);
}

int Lstm::cell_integer_bits(const Node& node) {
  const float scale = node.input(kCell).scale();
  const double bits = 15 + std::log2(double{scale});
  expect_supported(bits > -0.5 && bits < 6.5 && std::abs(bits - std::round(bits)) < 1e-3,
                   "the cell state has the scale {}; expected a power of two from 2^-15 to 2^-9",
                   scale);
  return static_cast<int>(std::round(bits));
}

void Lstm::validate(const Node& node) const {
  node.expect_operands(6, 5, 3);
  expect_cell_outputs(node);
  expect(node.has_input(kProjection) || !node.has_input(kProjectionBias),
         "has a projection bias but no projection");
  if (!node.input().is_quantized()) return expect_only_floats(node, kLengths);
  expect_supported(!node.has_input(kLengths), "an integer cell takes no sequence lengths");
  for (const Input i : {kX, kHidden}) expect_signed_8_bit(node, i);
  expect_symmetric(node, kCell, kQuantized16);
  cell_integer_bits(node);
  for (const Input i : {kWeights, kRecurrentWeights, kProjection}) {
    expect_input_type(node, i, DType::i8);
  }
  for (const Input i : {kPeepholes, kNorms}) expect_input_type(node, i, DType::i16);
  for (const Input i : {kBias, kProjectionBias}) expect_input_type(node, i, DType::i32);
  expect_supported(nonlinearity == Nonlinearity::tanh, "an integer cell supports only tanh");
  validate_scales(scales, gates(), node.has_input(kNorms));
}

CellGeometry Lstm::geometry(const Node& node) const {
  CellGeometry cell = sequence_geometry(node, kWeights, traversal);
  expect(cell.sums % gates() == 0, "{} rows of weights do not form {} gates", cell.sums, gates());
  cell.outputs = cell.units = cell.sums / gates();
  if (node.has_input(kProjection)) {
    cell.outputs = matrix_shape(node, kProjection)[0];
    expect_matrix(node, kProjection, cell.outputs, cell.units);
    cell.weights += cell.outputs * cell.units;
  }
  expect_matrix(node, kRecurrentWeights, cell.sums, cell.outputs);
  cell.weights += cell.sums * cell.outputs;
  expect_cell_elements(node, kHidden, cell.batch * cell.outputs);
  expect_cell_elements(node, kCell, cell.batch * cell.units);
  expect_cell_elements(node, kBias, cell.sums);
  expect_cell_elements(node, kPeepholes, cell.sums - cell.units);
  expect_cell_elements(node, kNorms, cell.sums);
  expect_cell_elements(node, kProjectionBias, cell.outputs);
  expect_cell_elements(node, kLengths, cell.batch);
  return cell;
}

Shape Lstm::infer(const Node& node, size_t output) const {
  return cell_output_shape(node, geometry(node), output);
}

void Svdf::validate(const Node& node) const {
  node.expect_operands(4, 1, 2);
  expect(rank > 0, "has the rank {}; expected a positive number", rank);
  expect_cell_outputs(node);
  if (!node.input().is_quantized()) return expect_only_floats(node);
  for (const Input i : {kX, kWeights}) expect_signed_8_bit(node, i);
  expect_symmetric(node, kWeights, kQuantized8);
  for (const Input i : {kMemory, kTimeWeights}) expect_symmetric(node, i, kQuantized16);
  expect_input_type(node, kBias, DType::i32);
  expect_supported(nonlinearity == Nonlinearity::none, "an integer filter takes no activation");
}

CellGeometry Svdf::geometry(const Node& node) const {
  node.expect_rank(kX, 2);
  CellGeometry cell = sequence_geometry(node, kWeights, {});
  expect(cell.sums % rank == 0, "{} filters do not form units of rank {}", cell.sums, rank);
  cell.outputs = cell.units = cell.sums / rank;
  const int64_t length = matrix_shape(node, kTimeWeights)[1];
  expect_matrix(node, kTimeWeights, cell.sums, length);
  expect_cell_elements(node, kMemory, cell.batch * cell.sums * length);
  expect_cell_elements(node, kBias, cell.units);
  cell.weights += cell.sums * length;
  return cell;
}

Shape Svdf::infer(const Node& node, size_t output) const {
  return cell_output_shape(node, geometry(node), output);
}

}  // namespace plait
