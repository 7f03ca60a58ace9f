#include "graph/ops/selection.h"

#include <algorithm>

namespace plait {
namespace {

constexpr unsigned kOrderedKinds = kFloat32 | kQuantized8 | kQuantized16 | kInteger;

int64_t count_operand(const Node& node, size_t i) {
  node.expect_elements(i, 1);
  const int64_t count = node.integer(i);
  expect(count >= 0, "input {} is {}; expected a count", i, count);
  return count;
}

}  // namespace

void NonZero::validate(const Node& node) {
  node.expect_operands(1);
  expect_numeric(node.input(), kFloat32 | kInteger | kBool);
  expect(node.output().dtype == DType::i64, "the output is {}; expected int64",
         node.output().dtype);
}

Shape NonZero::infer(const Node& node) {
  const Tensor& x = node.input();
  const int64_t elements = x.elements();
  int64_t count = 0;
  for (int64_t i = 0; i < elements; ++i) {
    count += element_as<bool>(x.dtype, x.constant.data(), i) ? 1 : 0;
  }
  return {count, static_cast<int64_t>(x.rank())};
}

void Unique::validate(const Node& node) {
  node.expect_operands(1, 0, 3);
  expect_numeric(node.input(), kOrderedKinds);
  expect_same_encoding(node.input(), node.output());
  expect_numeric(node.output(1), kIndex);
  expect_numeric(node.output(2), kIndex);
}

Shape Unique::infer(const Node& node, size_t output) {
  node.expect_rank(0, 1);
  return output == 2 ? Shape{1} : node.input().shape;
}

void TopK::validate(const Node& node) {
  node.expect_operands(2, 0, 2);
  expect_numeric(node.input(), kOrderedKinds);
  expect_supported(node.input().dtype != DType::u64, "does not order uint64");
  expect_numeric(node.input(1), kIndex | kInteger);
  expect_same_encoding(node.input(), node.output());
  expect_numeric(node.output(1), kIndex | kInteger);
}

Shape TopK::infer(const Node& node, size_t /*output*/) {
  Shape shape = node.input().shape;
  const int64_t k = count_operand(node, 1);
  expect(!shape.empty() && k <= shape.back(), "cannot take the top {} of {}", k, shape);
  expect(shape.back() - 1 <= range_of(node.output(1).dtype).max, "{} cannot index {} elements",
         node.output(1).dtype, shape.back());
  shape.back() = k;
  return shape;
}

void SegmentReduce::validate(const Node& node) {
  node.expect_operands(3);
  expect_numeric(node.input(), kFloat32 | kIndex);
  expect_supported(!node.input().is_quantized(), "is quantized");
  expect_numeric(node.input(1), kIndex);
  expect_numeric(node.input(2), kIndex);
  expect_same_type(node.input(), node.output());
}

Shape SegmentReduce::infer(const Node& node) const {
  const Shape& x = node.input().shape;
  const Shape& ids = node.input(1).shape;
  expect(!ids.empty() && ids.size() <= x.size() && std::equal(ids.begin(), ids.end(), x.begin()),
         "the segments are {}; expected a shape that {} starts with", ids, x);
  Shape shape{sorted ? 0 : count_operand(node, 2)};
  for (int64_t i = 0, last = 0; sorted && i < node.input(2).elements(); ++i) {
    const int64_t id = node.integer(2, i);
    expect(id >= last && id < kMaxElements, "the segment {} is out of order or out of range", id);
    last = id;
    shape[0] = id + 1;
  }
  for (size_t axis = ids.size(); axis < x.size(); ++axis) shape.push_back(x[axis]);
  return shape;
}

void SuppressBoxes::validate(const Node& node) {
  node.expect_operands(5, 1, 3);
  for (size_t i = 0; i < node.input_count(); ++i) {
    if (node.has_input(i)) expect_numeric(node.input(i), i == kLimit ? kIndex : kFloat32);
  }
  expect_numeric(node.output(1), kFloat32);
  expect(node.output(0).dtype == DType::i32 && node.output(2).dtype == DType::i32,
         "the indices and their count must be int32");
}

Shape SuppressBoxes::infer(const Node& node, size_t output) {
  node.expect_rank(kScores, 1);
  const int64_t boxes = node.input(kScores).elements();
  expect(node.input(kBoxes).shape == Shape{boxes, 4}, "the boxes are {}; expected [{}, 4]",
         node.input(kBoxes), boxes);
  for (const Input i : {kOverlap, kLeastScore, kSigma}) {
    if (node.has_input(i)) node.expect_elements(i, 1);
  }
  return output == 2 ? Shape{} : Shape{count_operand(node, kLimit)};
}

void SuppressByClass::validate(const Node& node) {
  node.expect_operands(4, 1, 2);
  for (size_t i = 0; i < node.input_count(); ++i) {
    if (node.has_input(i)) expect_numeric(node.input(i), i == kLimit ? kIndex : kFloat32);
  }
  expect(node.output(0).dtype == DType::i64 && node.output(1).dtype == DType::i64,
         "the picks and their count must be int64");
}

int64_t SuppressByClass::most_per_class(const Node& node) {
  return std::clamp<int64_t>(node.integer(kLimit), 0, node.input(kScores).shape[2]);
}

Shape SuppressByClass::infer(const Node& node, size_t output) {
  node.expect_rank(kScores, 3);
  const Shape& scores = node.input(kScores).shape;
  const Shape boxes{scores[0], scores[2], 4};
  expect(node.input(kBoxes).shape == boxes, "the boxes are {}; expected {}", node.input(kBoxes),
         boxes);
  for (const Input i : {kLimit, kOverlap, kLeastScore}) {
    if (node.has_input(i)) node.expect_elements(i, 1);
  }
  return output == 1 ? Shape{1} : Shape{scores[0] * scores[1] * most_per_class(node), 3};
}

int32_t Detect::class_count(const Node& node) const {
  if (classes != kAllButBackground) return classes;
  return static_cast<int32_t>(std::max<int64_t>(node.input(kScores).shape[2] - 1, 1));
}

void Detect::validate(const Node& node) const {
  node.expect_operands(3, 0, 4);
  for (size_t i = 0; i < 3; ++i) expect_numeric(node.input(i), kFloat32 | kQuantized8);
  for (size_t i = 0; i < 4; ++i) expect_numeric(node.output(i), kFloat32);
  expect((classes > 0 || classes == kAllButBackground) && classes_per_detection > 0 &&
             (!by_class || most_per_class > 0),
         "the numbers of classes, of classes for a detection and of detections for a class must "
         "be positive");
  expect(most_detections >= 0, "allows {} detections", most_detections);
  expect(ties_lose ? most_overlap >= 0 : most_overlap > 0 && most_overlap <= 1,
         "has the overlap threshold {}; expected {}", most_overlap,
         ties_lose ? "0 or more" : "over 0 and at most 1");
  for (const float scale : offset_scales) expect(scale != 0, "a scale of the offsets is zero");
}

Shape Detect::infer(const Node& node, size_t output) const {
  node.expect_rank(kOffsets, 3);
  node.expect_rank(kScores, 3);
  const Shape& offsets = node.input(kOffsets).shape;
  const Shape& scores = node.input(kScores).shape;
  expect(offsets[2] >= 4, "the boxes are {}; expected [batch, boxes, 4 or more]", offsets);
  const int64_t batch = offsets[0];
  const int64_t background = scores[2] - class_count(node);
  const bool has_classes = background == 1 || scores[2] == classes;
  expect(scores[0] == batch && scores[1] == offsets[1] && has_classes,
         "the scores are {}, which does not fit {} boxes of {} classes", scores, offsets[1],
         class_count(node));
  expect(node.input(kAnchors).shape == Shape{offsets[1], 4}, "the anchors are {}; expected [{}, 4]",
         node.input(kAnchors), offsets[1]);
  const int64_t slots = int64_t{most_detections} * classes_per_detection;
  if (output == 3) return {batch};
  return output == 0 ? Shape{batch, slots, 4} : Shape{batch, slots};
}

}  // namespace plait
