#include "graph/ops/regions.h"

#include <cmath>

namespace plait {
namespace {

void expect_signature(const Node& node, std::initializer_list<DType> inputs,
                      std::initializer_list<DType> outputs) {
  node.expect_operands(inputs.size(), 0, outputs.size());
  const auto check = [](const Tensor& tensor, DType dtype) {
    expect_supported(widened(tensor.dtype) == dtype, "'{}' is {}; expected {}", tensor.name,
                     tensor.dtype, dtype);
  };
  for (size_t i = 0; i < inputs.size(); ++i) check(node.input(i), inputs.begin()[i]);
  for (size_t i = 0; i < outputs.size(); ++i) check(node.output(i), outputs.begin()[i]);
}

void expect_stride(PixelsPerCell stride) {
  expect(stride.y > 0 && stride.x > 0 && std::isnormal(stride.y) && std::isnormal(stride.x),
         "has {} by {} pixels to a cell; expected positive numbers", stride.y, stride.x);
}

void expect_bins(int32_t height, int32_t width, std::initializer_list<int32_t> sample_counts) {
  expect(height > 0 && width > 0, "has {} by {} bins; expected positive numbers", height, width);
  for (const int32_t samples : sample_counts) {
    expect(samples >= 0, "takes {} samples", samples);
    expect_supported(samples <= AlignRegions::kMostSamples,
                     "takes {} samples; at most {} are supported", samples,
                     AlignRegions::kMostSamples);
  }
}

void expect_input_shape(const Node& node, size_t i, const char* what, const Shape& shape) {
  expect(node.input(i).shape == shape, "the {} are {}; expected {}", what, node.input(i).shape,
         shape);
}

// The length of an input that must be [rows, columns].
int64_t rows_of(const Node& node, size_t i, const char* what, int64_t columns) {
  const Shape& shape = node.input(i).shape;
  expect(shape.size() == 2 && shape[1] == columns, "the {} are {}; expected rows of {}", what,
         shape, columns);
  return shape[0];
}

// Output 1 is the boxes, and the last one the count.
Shape pick_list_shape(const Node& node, size_t output, int64_t capacity) {
  if (output + 1 == node.output_count()) return {1};
  return output == 1 ? Shape{capacity, 4} : Shape{capacity};
}

}  // namespace

void PoolRegions::validate(const Node& node) const {
  using enum DType;
  expect_signature(node, {f32, f32, i32}, {f32});
  expect_bins(height, width, {samples_y, samples_x});
  expect_stride(stride);
}

Shape PoolRegions::infer(const Node& node) const {
  node.expect_rank(kFeatures, 4);
  const Shape& features = node.input(kFeatures).shape;
  expect(features[1] > 0 && features[2] > 0, "the feature map {} has no cells", features);
  const int64_t boxes = rows_of(node, kBoxes, "boxes", 4);
  expect_input_shape(node, kImages, "image indices", {boxes});
  return {boxes, height, width, features[3]};
}

void AlignRegions::validate(const Node& node) const {
  using enum DType;
  expect_signature(node, {f32, f32, i64}, {f32});
  expect_bins(height, width, {samples});
}

Shape AlignRegions::infer(const Node& node) const {
  return PoolRegions{.height = height, .width = width}.infer(node);
}

void MoveBoxes::validate(const Node& node) {
  using enum DType;
  expect_signature(node, {f32, f32, i32, f32}, {f32});
}

Shape MoveBoxes::infer(const Node& node) {
  const int64_t boxes = rows_of(node, kBoxes, "boxes", 4);
  const Shape& deltas = node.input(kDeltas).shape;
  expect(deltas.size() == 2 && deltas[0] == boxes && deltas[1] % 4 == 0,
         "the deltas are {}; expected [{}, classes * 4]", deltas, boxes);
  expect_input_shape(node, kImages, "image indices", {boxes});
  rows_of(node, kImageSizes, "image sizes", 2);
  return deltas;
}

void KeepBoxes::validate(const Node& node) const {
  using enum DType;
  expect_signature(node, {f32, f32, i32}, {f32, f32, i32, i32, i32});
  expect(decay != Decay::gaussian || sigma > 0, "sigma is {}; expected a positive number", sigma);
}

Shape KeepBoxes::infer(const Node& node, size_t output) {
  const Shape& scores = node.input(kScores).shape;
  expect(scores.size() == 2 && scores[1] > 0, "the scores are {}; expected [boxes, classes]",
         scores);
  expect_input_shape(node, kBoxes, "boxes", {scores[0], scores[1] * 4});
  expect_input_shape(node, kImages, "image indices", {scores[0]});
  return pick_list_shape(node, output, scores[0] * (scores[1] - 1));
}

void ProposeBoxes::validate(const Node& node) const {
  using enum DType;
  expect_signature(node, {f32, f32, f32, f32}, {f32, f32, i32, i32});
  expect_stride(stride);
}

Shape ProposeBoxes::infer(const Node& node, size_t output) const {
  node.expect_rank(kScores, 4);
  const Shape& scores = node.input(kScores).shape;
  expect_input_shape(node, kDeltas, "deltas", {scores[0], scores[1], scores[2], scores[3] * 4});
  expect_input_shape(node, kAnchors, "anchors", {scores[3], 4});
  expect_input_shape(node, kImageSizes, "image sizes", {scores[0], 2});
  int64_t most = product(scores, 1);
  for (const int64_t limit : {most_candidates, most_proposals}) {
    if (limit > 0) most = std::min(most, limit);
  }
  return pick_list_shape(node, output, scores[0] * most);
}

void FindKeypoints::validate(const Node& node) {
  using enum DType;
  expect_signature(node, {f32, f32}, {f32, f32});
}

Shape FindKeypoints::infer(const Node& node, size_t output) {
  const Shape& maps = node.input(kHeatmaps).shape;
  expect(maps.size() == 4 && maps[1] == maps[2] && maps[1] >= 2,
         "the heatmaps are {}; expected squares with a side of 2 or more", maps);
  expect_input_shape(node, kBoxes, "boxes", {maps[0], 4});
  return output == 0 ? Shape{maps[0], maps[3]} : Shape{maps[0], maps[3], 2};
}

}  // namespace plait
