#include "graph/ops/indexing.h"

#include <cmath>

#include "graph/strided_copy.h"

namespace plait {
namespace {

Shape axes_between(const Shape& shape, size_t first, size_t last = kMaxRank) {
  return {shape.begin() + first, shape.begin() + std::min(last, shape.size())};
}

Shape followed_by(Shape shape, const Shape& more) {
  for (const int64_t dim : more) shape.push_back(dim);
  return shape;
}

// Indices, apart into where the tuples are and how long each is.
struct Tuples {
  Shape positions;
  size_t length = 1;
};

Tuples tuples_along_last_axis(const Shape& indices) {
  expect(!indices.empty(), "the indices are a scalar");
  return {axes_between(indices, 0, indices.size() - 1), static_cast<size_t>(indices.back())};
}

struct GatherAxes {
  Tuples tuples;
  size_t batch = 0;  // how many there are
  size_t first = 0;  // of those that are indexed
  size_t last = 0;
};

GatherAxes axes_of(const Gather& op, const Node& node) {
  const Shape& x = node.input().shape;
  const Shape& indices = node.input(1).shape;
  GatherAxes axes{op.by_tuples ? tuples_along_last_axis(indices) : Tuples{indices}};
  axes.batch = op.batch_axes < 0 ? resolve_axis(op.batch_axes, indices.size()) : op.batch_axes;
  axes.first = resolve_axis(op.axis, x.size());
  axes.last = axes.first + axes.tuples.length;
  expect(axes.last <= x.size(), "the indices {} have tuples too long for {}", indices, x);
  expect(axes.batch <= std::min(axes.first, axes.tuples.positions.size()) &&
             axes_between(x, 0, axes.batch) == axes_between(indices, 0, axes.batch),
         "{} and the indices {} do not share {} axes before axis {}", x, indices, axes.batch,
         axes.first);
  return axes;
}

Tuples tuples_of(const Scatter& op, const Node& node) {
  const Shape& indices = node.input(1).shape;
  if (op.kind == Scatter::Kind::set_elements && indices.size() < 2) return {indices};
  return tuples_along_last_axis(indices);
}

// The number of steps, which may be far too many, or negative if they lead away from the limit.
double steps_to_limit(const Arange& op, const Node& node) {
  if (is_float(node.output().dtype)) {
    const auto value = [&](size_t i) {
      return element_as<float>(node.input(i).dtype, node.input(i).constant.data(), 0);
    };
    const double steps = op.counts_in_float64 ? (double{value(1)} - value(0)) / value(2)
                                              : (value(1) - value(0)) / value(2);
    return steps < 0 ? -1 : std::ceil(steps);
  }
  const int64_t start = node.integer(0);
  const int64_t limit = node.integer(1);
  const int64_t step = node.integer(2);
  if (step == 0 || (step > 0 ? limit < start : limit > start)) return -1;
  const auto apart = [](int64_t a, int64_t b) {
    return static_cast<uint64_t>(std::max(a, b)) - static_cast<uint64_t>(std::min(a, b));
  };
  const uint64_t steps = start == limit ? 0 : (apart(start, limit) - 1) / apart(step, 0) + 1;
  return static_cast<double>(steps);
}

}  // namespace

int64_t checked_index(int64_t index, int64_t length, bool wraps) {
  if (index < (wraps ? -length : 0) || index >= length) {
    fail(ErrorCode::run_failed, "index {} is out of range for an axis of length {}", index, length);
  }
  return index < 0 ? index + length : index;
}

void IndexedSlices::locate(const std::byte* indices, int32_t* slices) const {
  for (int64_t tuple = 0, next = 0; tuple < batches * tuples; ++tuple) {
    int64_t slice = 0;
    for (const int64_t length : axes) {
      const auto index = element_as<int64_t>(index_type, indices, next++);
      slice = slice * length + checked_index(index, length, wraps);
    }
    slices[tuple] = static_cast<int32_t>(slice);
  }
}

void Gather::validate(const Node& node) const {
  node.expect_operands(2);
  if (node.input(1).dtype != DType::i16) expect_numeric(node.input(1), kIndex);
  const Tensor& x = node.input();
  const bool has_row_scales = x.dtype == DType::i8 && x.is_quantized() &&
                              (!x.quantization.per_channel() || x.quantization.axis == 0);
  const bool has_scales = has_row_scales || (x.blocks && Gather::takes_packed(x));
  if (has_scales && takes_rows() && widened(node.output().dtype) == DType::f32) return;
  if (x.blocks) fail_for_packed_elements();
  expect_moved(node);
}

Shape Gather::infer(const Node& node) const {
  const Shape& x = node.input().shape;
  const GatherAxes axes = axes_of(*this, node);
  const Shape picked = axes_between(axes.tuples.positions, axes.batch);
  return followed_by(followed_by(axes_between(x, 0, axes.first), picked),
                     axes_between(x, axes.last));
}

IndexedSlices Gather::slices(const Node& node) const {
  const Shape& x = node.input().shape;
  const GatherAxes axes = axes_of(*this, node);
  return {.batches = product(x, 0, axes.batch),
          .outer = product(x, axes.batch, axes.first),
          .axes = axes_between(x, axes.first, axes.last),
          .inner = product(x, axes.last),
          .tuples = product(axes.tuples.positions, axes.batch),
          .index_type = node.input(1).dtype,
          .wraps = wraps};
}

void GatherElements::validate(const Node& node) {
  node.expect_operands(2);
  expect_moved(node);
  expect_numeric(node.input(1), kIndex);
}

Shape GatherElements::infer(const Node& node) const {
  const Shape& x = node.input().shape;
  const Shape& indices = node.input(1).shape;
  node.expect_rank(1, x.size());
  const size_t indexed = resolve_axis(axis, x.size());
  for (size_t i = 0; i < x.size(); ++i) {
    expect(i == indexed || indices[i] <= x[i], "the indices {} reach beyond {}", indices, x);
  }
  return indices;
}

void ScatterInto::validate(const Node& node) const {
  node.expect_operands(3);
  expect_numeric(node.input(1), kIndex);
  for (const size_t i : {0, 2}) expect_same_encoding(node.input(i), node.output());
  if (kind != Kind::replace) expect_numeric(node.output(), kFloat32 | kFloat64 | kInteger);
}

Shape ScatterInto::infer(const Node& node) const {
  const Shape named = by_tuples ? kByTuples.infer(node) : GatherElements{axis}.infer(node);
  expect(node.input(2).shape == named, "the updates are {}; expected {}", node.input(2), named);
  return node.input().shape;
}

void Scatter::validate(const Node& node) const {
  node.expect_operands(4);
  for (const size_t i : {0, 3}) expect_moved(node, i);
  for (const size_t i : {1, 2}) expect_numeric(node.input(i), kIndex);
  if (kind == Kind::add_slices) {
    expect_numeric(node.output(), kFloat32 | kInteger | kQuantized8 | kQuantized16 | kBool);
  }
}

Shape Scatter::infer(const Node& node) const {
  const Shape shape = node.integers(2);
  const Tuples tuples = tuples_of(*this, node);
  const Shape& updates = node.input().shape;
  node.expect_elements(3, 1);
  const bool whole = kind == Kind::set_elements;
  expect(whole ? tuples.length == shape.size() : tuples.length <= shape.size(),
         "the indices {} do not suit the shape {}", node.input(1).shape, shape);
  const Shape expected = followed_by(tuples.positions, axes_between(shape, tuples.length));
  expect(whole ? updates.empty() || product(updates) == product(expected) : updates == expected,
         "the values are {}; expected {}", updates, expected);
  return shape;
}

IndexedSlices Scatter::slices(const Node& node) const {
  const Shape& shape = node.output().shape;
  const Tuples tuples = tuples_of(*this, node);
  return {.axes = axes_between(shape, 0, tuples.length),
          .inner = product(shape, tuples.length),
          .tuples = product(tuples.positions),
          .index_type = node.input(1).dtype};
}

void OneHot::validate(const Node& node) {
  node.expect_operands(4);
  for (const size_t i : {0, 1}) expect_numeric(node.input(i), kIndex);
  for (const size_t i : {2, 3}) expect_moved(node, i);
}

Shape OneHot::infer(const Node& node) const {
  for (const size_t i : {1, 2, 3}) node.expect_elements(i, 1);
  const Shape& x = node.input().shape;
  const size_t at = resolve_axis(axis, x.size() + 1);
  return followed_by(followed_by(axes_between(x, 0, at), node.integers(1)), axes_between(x, at));
}

AxisSplit OneHot::around_axis(const Node& node) const {
  return split_at(node.output().shape, resolve_axis(axis, node.output().rank()));
}

void ReverseSequence::validate(const Node& node) {
  node.expect_operands(2);
  expect_moved(node);
  expect_numeric(node.input(1), kIndex);
}

Shape ReverseSequence::infer(const Node& node) const {
  const Shape& x = node.input().shape;
  const size_t batch = resolve_axis(batch_axis, x.size());
  expect(batch != resolve_axis(sequence_axis, x.size()), "batch and sequence are one axis");
  node.expect_elements(1, x[batch]);
  return x;
}

void Arange::validate(const Node& node) {
  node.expect_operands(3);
  expect_numeric(node.output(), kFloat32 | kIndex);
  for (const size_t i : {0, 1, 2}) expect_moved(node, i);
}

Shape Arange::infer(const Node& node) const {
  for (const size_t i : {0, 1, 2}) node.expect_elements(i, 1);
  const double steps = steps_to_limit(*this, node);
  const auto step = element_as<double>(node.input(2).dtype, node.input(2).constant.data(), 0);
  if (steps < 0 && step != 0 && may_lead_away) return {0};
  expect(steps >= 0, "the step does not lead from the start to the limit");
  expect_supported(steps <= kMaxElements, "the range has more than {} elements", kMaxElements);
  return {static_cast<int64_t>(steps)};
}

void BroadcastShapes::validate(const Node& node) {
  node.expect_operands(2);
  expect_numeric(node.output(), kIndex);
  for (const size_t i : {0, 1}) expect_moved(node, i);
}

Shape BroadcastShapes::infer(const Node& node) {
  for (const size_t i : {0, 1}) node.expect_rank(i, 1);
  return {std::max(node.input(0).elements(), node.input(1).elements())};
}

}  // namespace plait
