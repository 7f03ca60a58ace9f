#include "graph/ops/blocks.h"

#include "base/arithmetic.h"

namespace plait {
namespace {

// Each position within a block is a copy of its own.
constexpr int64_t kMaxBlockElements = 1 << 16;

struct Margins {
  int64_t before;
  int64_t after;
};

Margins margins_of(const Node& node, size_t input, size_t axis) {
  const auto row = static_cast<int64_t>(axis);
  const Margins margins{node.integer(input, 2 * row), node.integer(input, 2 * row + 1)};
  expect(std::min(margins.before, margins.after) >= 0 &&
             std::max(margins.before, margins.after) <= kMaxElements,
         "the margins {} and {} are out of range", margins.before, margins.after);
  return margins;
}

StridedCopy backwards(StridedCopy copy) {
  std::swap(copy.from, copy.to);
  for (CopyAxis& axis : copy.axes) std::swap(axis.from, axis.to);
  return copy;
}

// Where the margins of an axis start reading it, and which way they go.
struct MarginSources {
  int64_t before;
  int64_t after;
  int64_t direction;
};
using MarginRule = FunctionRef<MarginSources(int64_t length, Margins margins)>;

// Each axis has three stretches: the margin before, the original, and the margin after.
void pad_from(size_t axis, const StridedCopy& outer, MarginRule rule, const Node& node,
              CopyVisitor visit) {
  const Shape& x = node.input().shape;
  if (axis == x.size()) {
    visit(outer);
    return;
  }
  const int64_t from = product(x, axis + 1);
  const int64_t to = product(node.output().shape, axis + 1);
  const auto stretch = [&](int64_t length, int64_t source, int64_t direction, int64_t target) {
    if (length == 0) return;
    StridedCopy copy = outer;
    copy.from += source * from;
    copy.to += target * to;
    copy.add_axis(length, direction * from, to);
    pad_from(axis + 1, copy, rule, node, visit);
  };
  const Margins margins = margins_of(node, 1, axis);
  const MarginSources sources = rule(x[axis], margins);
  stretch(margins.before, sources.before, sources.direction, 0);
  stretch(x[axis], 0, 1, margins.before);
  stretch(margins.after, sources.after, sources.direction, margins.before + x[axis]);
}

// From `space` to `batches`, for the elements at one position within their blocks.
StridedCopy copy_of_phase(const Node& node, const Shape& space, const Shape& batches,
                          int64_t phase) {
  const Shape block = node.integers(1);
  const Coordinates within = position_of(phase, block);
  const Coordinates from = strides_of(space);
  const Coordinates to = strides_of(batches);
  StridedCopy copy{.to = phase * space[0] * to[0]};
  copy.add_axis(space[0], from[0], to[0]);
  for (size_t i = 0, axis = 1; i < block.size(); ++i, ++axis) {
    // Index j of a batch stands for index j * block - shift of the space.
    const int64_t shift = margins_of(node, 2, i).before - within[i];
    const int64_t first = divide_up(shift, block[i]);
    const int64_t last = divide_up(shift + space[axis], block[i]);
    copy.from += (first * block[i] - shift) * from[axis];
    copy.to += first * to[axis];
    copy.add_axis(last - first, block[i] * from[axis], to[axis]);
  }
  copy.add_axis(product(space, block.size() + 1), 1, 1);
  return copy;
}

}  // namespace

void MirrorPad::validate(const Node& node) {
  node.expect_operands(2);
  expect_moved(node);
  expect_numeric(node.input(1), kIndex);
}

Shape MirrorPad::infer(const Node& node) const {
  Shape shape = node.input().shape;
  node.expect_elements(1, 2 * std::ssize(shape));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Margins margins = margins_of(node, 1, axis);
    const int64_t wider = std::max(margins.before, margins.after);
    expect(wider == 0 || wider <= shape[axis] - (repeat_edge ? 0 : 1),
           "axis {} of {} is too short to mirror {} elements", axis, node.input().shape, wider);
    shape[axis] += margins.before + margins.after;
  }
  return shape;
}

void MirrorPad::copies(const Node& node, CopyVisitor visit) const {
  const int64_t skipped = repeat_edge ? 0 : 1;
  const auto rule = [&](int64_t length, Margins margins) {
    return MarginSources{margins.before - 1 + skipped, length - 1 - skipped, -1};
  };
  pad_from(0, {}, rule, node, visit);
}

Shape EdgePad::infer(const Node& node) const {
  Shape shape = node.input().shape;
  node.expect_elements(1, 2 * std::ssize(shape));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto [before, after] = margins_of(node, 1, axis);
    expect(shape[axis] > 0 || before + after == 0, "axis {} has no edge to repeat", axis);
    expect_supported(!wraps || std::max(before, after) <= shape[axis],
                     "wraps around axis {} more than once", axis);
    shape[axis] += before + after;
  }
  return shape;
}

void EdgePad::copies(const Node& node, CopyVisitor visit) const {
  const auto rule = [&](int64_t length, Margins margins) {
    return wraps ? MarginSources{length - margins.before, 0, 1} : MarginSources{0, length - 1, 0};
  };
  pad_from(0, {}, rule, node, visit);
}

void SpaceToDepth::validate(const Node& node) const {
  node.expect_operands(1);
  expect_moved(node);
  expect(block > 0, "has the block size {}", block);
}

Shape SpaceToDepth::infer(const Node& node) const {
  node.expect_rank(0, 4);
  const Shape& x = node.input().shape;
  const int64_t area = int64_t{block} * block;
  expect(inverse ? x[3] % area == 0 : x[1] % block == 0 && x[2] % block == 0,
         "{} does not divide into blocks of size {}", x, block);
  if (inverse) return {x[0], x[1] * block, x[2] * block, x[3] / area};
  return {x[0], x[1] / block, x[2] / block, checked_multiply(x[3], area)};
}

void SpaceToDepth::copies(const Node& node, CopyVisitor visit) const {
  const Shape& deep = (inverse ? node.input() : node.output()).shape;
  const int64_t run = deep[3] / block;  // one row of a block
  const int64_t row = deep[2] * deep[3];
  StridedCopy copy;
  copy.add_axis(deep[0] * deep[1], row, row);
  copy.add_axis(block, deep[2] * run, run);
  copy.add_axis(deep[2], run, deep[3]);
  copy.add_axis(run, 1, 1);
  visit(inverse ? backwards(copy) : copy);
}

void SpaceToBatch::validate(const Node& node) const {
  node.expect_operands(inverse ? 3 : 4);
  expect_moved(node);
  for (const size_t i : {1, 2}) expect_numeric(node.input(i), kIndex);
  if (!inverse) expect_moved(node, 3);
}

Shape SpaceToBatch::infer(const Node& node) const {
  const Shape& x = node.input().shape;
  const Shape block = node.integers(1);
  check_shape(block);
  const int64_t phases = product(block);
  expect(block.size() < x.size() && phases > 0, "the block {} does not suit {}", block, x);
  expect_supported(phases <= kMaxBlockElements, "the block {} has more than {} elements", block,
                   kMaxBlockElements);
  node.expect_elements(2, 2 * std::ssize(block));
  if (!inverse) node.expect_elements(3, 1);

  Shape shape = x;
  bool divides = !inverse || x[0] % phases == 0;
  shape[0] = inverse ? x[0] / phases : x[0] * phases;
  for (size_t i = 0, axis = 1; i < block.size(); ++i, ++axis) {
    const Margins margins = margins_of(node, 2, i);
    const int64_t margin = margins.before + margins.after;
    divides &= inverse || (x[axis] + margin) % block[i] == 0;
    shape[axis] = inverse ? x[axis] * block[i] - margin : (x[axis] + margin) / block[i];
  }
  expect(divides, "{} does not divide into blocks of {}", x, block);
  return shape;
}

void SpaceToBatch::copies(const Node& node, CopyVisitor visit) const {
  const Shape& x = node.input().shape;
  const Shape& y = node.output().shape;
  if (product(y) > product(x)) visit(StridedCopy::filling(node, 3));
  for (int64_t phase = 0; phase < product(node.integers(1)); ++phase) {
    visit(inverse ? backwards(copy_of_phase(node, y, x, phase)) : copy_of_phase(node, x, y, phase));
  }
}

void Dilate::validate(const Node& node) {
  node.expect_operands(3);
  for (const size_t i : {0, 2}) expect_moved(node, i);
  expect_numeric(node.input(1), kIndex);
}

Shape Dilate::infer(const Node& node) {
  Shape shape = node.input().shape;
  node.expect_elements(1, std::ssize(shape));
  node.expect_elements(2, 1);
  const Shape distances = node.integers(1);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    expect(distances[axis] > 0 && distances[axis] <= kMaxElements,
           "the dilations {} are out of range", distances);
    if (shape[axis] > 0) shape[axis] = (shape[axis] - 1) * distances[axis] + 1;
  }
  return shape;
}

void Dilate::copies(const Node& node, CopyVisitor visit) {
  const Shape& x = node.input().shape;
  const Shape distances = node.integers(1);
  Coordinates to = strides_of(node.output().shape);
  for (size_t axis = 0; axis < x.size(); ++axis) to[axis] *= distances[axis];
  StridedCopy copy;
  copy.add_axes(x, strides_of(x), to);
  if (node.output().shape != x) visit(StridedCopy::filling(node, 2));
  visit(copy);
}

void SetDiagonal::validate(const Node& node) {
  node.expect_operands(2);
  for (const size_t i : {0, 1}) expect_moved(node, i);
}

Shape SetDiagonal::infer(const Node& node) {
  const Shape& diagonals = node.input(1).shape;
  expect(!diagonals.empty(), "the diagonal is a scalar");
  Shape shape = node.input().shape;
  if (shape.empty()) {
    shape = diagonals;
    shape.push_back(diagonals.back());
  }
  node.expect_rank(1, shape.size() - 1);
  Shape expected(shape.begin(), shape.end() - 1);
  expected.back() = std::min(expected.back(), shape.back());
  expect(diagonals == expected, "the diagonals of {} are {}, not {}", shape, expected, diagonals);
  return shape;
}

void SetDiagonal::copies(const Node& node, CopyVisitor visit) {
  const Shape& diagonals = node.input(1).shape;
  Coordinates to = strides_of(node.output().shape);
  to.pop_back();
  to.back() += 1;
  StridedCopy copy{.input = 1};
  copy.add_axes(diagonals, strides_of(diagonals), to);
  visit(node.input().rank() == 0 ? StridedCopy::filling(node, 0) : StridedCopy::whole(node));
  visit(copy);
}

void UpdateSlice::validate(const Node& node) {
  node.expect_operands(3);
  for (const size_t i : {0, 1}) expect_moved(node, i);
  expect_numeric(node.input(2), kIndex);
}

Shape UpdateSlice::infer(const Node& node) {
  const Shape& x = node.input().shape;
  const Shape& block = node.input(1).shape;
  node.expect_rank(1, x.size());
  node.expect_elements(2, std::ssize(x));
  expect(std::equal(block.begin(), block.end(), x.begin(), std::less_equal()),
         "an update of {} does not fit into {}", block, x);
  return x;
}

StridedCopy UpdateSlice::update(const Node& node) {
  const Shape& block = node.input(1).shape;
  StridedCopy copy{.input = 1};
  copy.add_axes(block, strides_of(block), strides_of(node.output().shape));
  return copy;
}

int64_t UpdateSlice::offset(const Node& node, const std::byte* start) {
  const Shape& x = node.input().shape;
  int64_t offset = 0;
  for (int64_t axis = 0; axis < std::ssize(x); ++axis) {
    const auto index = element_as<int64_t>(node.input(2).dtype, start, axis);
    offset = offset * x[axis] + std::clamp<int64_t>(index, 0, x[axis] - node.input(1).shape[axis]);
  }
  return offset;
}

}  // namespace plait
