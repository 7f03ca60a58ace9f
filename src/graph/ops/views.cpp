#include "graph/ops/views.h"

#include <bit>

#include "base/arithmetic.h"

namespace plait {
namespace {

// A dense output as it lies in input 0.
struct View {
  Shape shape;
  Coordinates strides;
  int64_t offset = 0;

  void add_axis(int64_t length, int64_t stride) {
    shape.push_back(length);
    strides.push_back(stride);
  }

  StridedCopy copy(size_t output = 0) const {
    StridedCopy result{.output = output, .from = offset};
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] != 1) result.add_axis(shape[axis], strides[axis], product(shape, axis + 1));
    }
    return result;
  }
};

View view_of(const Shape& shape) { return {shape, strides_of(shape)}; }

void expect_data_and_lists(const Node& node, size_t lists) {
  node.expect_operands(1 + lists);
  expect_moved(node);
  for (size_t i = 1; i <= lists; ++i) expect_numeric(node.input(i), kIndex);
}

View transposed(const Node& node) {
  const View x = view_of(node.input().shape);
  node.expect_elements(1, std::ssize(x.shape));
  View view;
  std::array<bool, kMaxRank> taken{};
  for (const int64_t listed : node.integers(1)) {
    const size_t axis = resolve_axis(listed, x.shape.size());
    expect(!std::exchange(taken[axis], true), "{} is not a permutation", node.integers(1));
    view.add_axis(x.shape[axis], x.strides[axis]);
  }
  return view;
}

View sliced(const Node& node) {
  View view = view_of(node.input().shape);
  for (const size_t i : {1, 2}) node.expect_elements(i, std::ssize(view.shape));
  for (int64_t axis = 0; axis < std::ssize(view.shape); ++axis) {
    const int64_t begin = node.integer(1, axis);
    const int64_t size = node.integer(2, axis);
    int64_t& length = view.shape[axis];
    expect(begin >= 0 && begin <= length && size >= -1 && size <= length - begin,
           "cannot take {} elements from index {} on axis {} of {}", size, begin, axis,
           node.input().shape);
    length = size == -1 ? length - begin : size;
    view.offset += begin * view.strides[axis];
  }
  return view;
}

// Applies the entries of an index to the axes of x, from left to right. In a loop this runs on
// every turn, and costs more than the copy.
class Slicer {
 public:
  Slicer(const StridedSlice& op, const Node& node)
      : op_(op), x_(node.input().shape), lists_{&node.input(1), &node.input(2), &node.input(3)} {}

  const View& view() {
    const int64_t entries = lists_[kBegin]->elements();
    for (const List list : {kEnd, kStride}) {
      expect(lists_[list]->elements() == entries, "input {} is {}; expected {} elements", list + 1,
             *lists_[list], entries);
    }
    expect_supported(entries < 32, "has an index of {} entries", entries);
    const uint32_t axisless = (op_.ellipsis | op_.new_axis) & ((1U << entries) - 1);
    const int64_t unnamed = std::ssize(x_) - (entries - std::popcount(axisless));
    expect(unnamed >= 0, "has too many indices for {}", x_);
    for (entry_ = 0; entry_ < entries; ++entry_) {
      if (is_in(op_.ellipsis)) {
        keep_axes(unnamed);
      } else if (is_in(op_.new_axis)) {
        view_.add_axis(1, 0);
      } else {
        is_in(op_.single) ? take_one() : take_range();
        ++axis_;
      }
    }
    keep_axes(std::ssize(x_) - axis_);
    return view_;
  }

 private:
  enum List : uint8_t { kBegin, kEnd, kStride };

  int64_t stride() const { return product(x_, axis_ + 1); }
  bool is_in(uint32_t mask) const { return (mask >> entry_ & 1) != 0; }

  // Larger numbers mean the same, and could overflow.
  int64_t number(List list, int64_t limit = 4 * kMaxElements) const {
    const Tensor& values = *lists_[list];
    return std::clamp(element_as<int64_t>(values.dtype, values.constant.data(), entry_), -limit,
                      limit);
  }

  int64_t from_start(int64_t index) const { return index < 0 ? index + x_[axis_] : index; }

  void keep_axes(int64_t count) {
    for (; count > 0; --count, ++axis_) view_.add_axis(x_[axis_], stride());
  }

  void take_one() {
    const int64_t index = is_in(op_.open_begin) ? 0 : from_start(number(kBegin));
    expect(index >= 0 && index < x_[axis_], "index {} is out of range for axis {} of {}",
           number(kBegin), axis_, x_);
    view_.offset += index * stride();
  }

  void take_range() {
    const int64_t step = number(kStride, kMaxElements);
    expect(step != 0, "a stride is zero");
    const int64_t low = step > 0 ? 0 : -1;
    const int64_t high = low + x_[axis_];
    const auto bound = [&](int64_t index) { return std::clamp(from_start(index), low, high); };
    const int64_t first = step > 0 ? low : high;
    const int64_t last = step > 0 ? high : low;
    const int64_t begin = is_in(op_.open_begin) ? first : bound(number(kBegin));
    const int64_t end =
        is_in(op_.open_end) ? last : bound(number(kEnd) + (op_.relative_ends ? begin : 0));
    const int64_t distance = std::max<int64_t>(step > 0 ? end - begin : begin - end, 0);
    view_.add_axis(divide_up(distance, std::abs(step)), step * stride());
    view_.offset += begin * stride();
  }

  const StridedSlice& op_;
  const Shape& x_;
  std::array<const Tensor*, 3> lists_;
  View view_;
  int64_t entry_ = 0;
  int64_t axis_ = 0;
};

View sliced_along_axes(const Node& node) {
  using enum SliceAxes::Input;
  View view = view_of(node.input().shape);
  const int64_t count = node.input(kBegins).elements();
  for (const size_t i : {kEnds, kAxes, kSteps}) {
    if (node.has_input(i)) node.expect_elements(i, count);
  }
  std::array<bool, kMaxRank> taken{};
  for (int64_t i = 0; i < count; ++i) {
    const size_t axis =
        resolve_axis(node.has_input(kAxes) ? node.integer(kAxes, i) : i, view.shape.size());
    expect(!std::exchange(taken[axis], true), "lists axis {} twice", axis);
    const int64_t step = node.has_input(kSteps)
                             ? std::clamp(node.integer(kSteps, i), -kMaxElements, kMaxElements)
                             : 1;
    expect(step != 0, "a step is zero");
    int64_t& length = view.shape[axis];
    if (length == 0) continue;
    const auto bound = [&](size_t list, int64_t least) {
      const int64_t index = node.integer(list, i);
      return std::clamp(index < 0 ? index + length : index, least, length - int{step < 0});
    };
    const int64_t begin = bound(kBegins, 0);
    const int64_t end = bound(kEnds, step < 0 ? -1 : 0);
    length = divide_up(std::max<int64_t>(step > 0 ? end - begin : begin - end, 0), std::abs(step));
    view.offset += begin * view.strides[axis];
    view.strides[axis] *= step;
  }
  return view;
}

size_t axis_to_cut(const Node& node) {
  node.expect_elements(1, 1);
  return resolve_axis(node.integer(1), node.input().rank());
}

// What the sizes that are listed leave for the one that is not.
int64_t uncut_rest(const Node& node, int64_t length) {
  int64_t open = 0;
  for (int64_t part = 0; part < node.input(2).elements(); ++part) {
    const int64_t size = node.integer(2, part);
    expect(size >= -1 && size <= length, "a part of size {} does not fit", size);
    size == -1 ? ++open : length -= size;
  }
  expect(open == 1 || (open == 0 && length == 0), "the sizes do not add up to axis {} of {}",
         axis_to_cut(node), node.input().shape);
  return length;
}

View reversed(const Node& node) {
  View view = view_of(node.input().shape);
  std::array<bool, kMaxRank> taken{};
  for (const int64_t listed : node.integers(1)) {
    const size_t axis = resolve_axis(listed, view.shape.size());
    expect(!std::exchange(taken[axis], true), "lists axis {} twice", axis);
    view.offset += (view.shape[axis] - 1) * view.strides[axis];
    view.strides[axis] *= -1;
  }
  return view;
}

}  // namespace

void Transpose::validate(const Node& node) { expect_data_and_lists(node, 1); }
Shape Transpose::infer(const Node& node) { return transposed(node).shape; }
void Transpose::copies(const Node& node, CopyVisitor visit) { visit(transposed(node).copy()); }

void Slice::validate(const Node& node) { expect_data_and_lists(node, 2); }
Shape Slice::infer(const Node& node) { return sliced(node).shape; }
void Slice::copies(const Node& node, CopyVisitor visit) { visit(sliced(node).copy()); }

void StridedSlice::validate(const Node& node) const {
  expect_data_and_lists(node, 3);
  expect(std::popcount(ellipsis) <= 1, "has more than one ellipsis");
}

Shape StridedSlice::infer(const Node& node) const { return Slicer(*this, node).view().shape; }

void StridedSlice::copies(const Node& node, CopyVisitor visit) const {
  visit(Slicer(*this, node).view().copy());
}

void SliceAxes::validate(const Node& node) {
  node.expect_operands(3, 2);
  expect_moved(node);
  for (size_t i = kBegins; i <= kSteps; ++i) {
    if (node.has_input(i)) expect_numeric(node.input(i), kIndex);
  }
}

Shape SliceAxes::infer(const Node& node) { return sliced_along_axes(node).shape; }

void SliceAxes::copies(const Node& node, CopyVisitor visit) {
  visit(sliced_along_axes(node).copy());
}

void Cut::validate(const Node& node) {
  node.expect_operands(2, 1, std::max<size_t>(1, node.output_count()));
  expect_moved(node);
  expect_numeric(node.input(1), kIndex);
  if (node.has_input(2)) expect_numeric(node.input(2), kIndex);
}

Shape Cut::infer(const Node& node, size_t output) const {
  Shape shape = node.input().shape;
  const size_t axis = axis_to_cut(node);
  const auto parts = static_cast<int64_t>(node.output_count());
  if (node.has_input(2)) {
    node.expect_elements(2, parts);
    const int64_t size = node.integer(2, static_cast<int64_t>(output));
    const int64_t rest = output == 0 || size == -1 ? uncut_rest(node, shape[axis]) : 0;
    shape[axis] = size == -1 ? rest : size;
  } else if (uneven) {
    const int64_t size = divide_up(shape[axis], parts);
    shape[axis] = std::clamp<int64_t>(shape[axis] - size * static_cast<int64_t>(output), 0, size);
  } else {
    expect(shape[axis] % parts == 0, "cannot cut axis {} of {} into {} equal parts", axis, shape,
           parts);
    shape[axis] /= parts;
  }
  if (!drop_axis) return shape;
  expect(shape[axis] == 1, "has {} outputs for axis {} of {}", parts, axis, node.input().shape);
  std::rotate(shape.begin() + axis, shape.begin() + axis + 1, shape.end());
  shape.pop_back();
  return shape;
}

void Cut::copies(const Node& node, CopyVisitor visit) {
  const AxisSplit x = split_at(node.input().shape, axis_to_cut(node));
  int64_t offset = 0;
  for (size_t i = 0; i < node.output_count() && x.outer > 0; ++i) {
    const int64_t run = node.output(i).elements() / x.outer;
    visit(View{{x.outer, run}, {x.length * x.inner, 1}, offset}.copy(i));
    offset += run;
  }
}

void Reverse::validate(const Node& node) { expect_data_and_lists(node, 1); }
Shape Reverse::infer(const Node& node) { return reversed(node).shape; }
void Reverse::copies(const Node& node, CopyVisitor visit) { visit(reversed(node).copy()); }

void Tile::validate(const Node& node) { expect_data_and_lists(node, 1); }

Shape Tile::infer(const Node& node) {
  Shape shape = node.input().shape;
  node.expect_elements(1, std::ssize(shape));
  const Shape repeats = node.integers(1);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    expect(repeats[axis] >= 0, "the repeats {} are negative", repeats);
    shape[axis] = checked_multiply(shape[axis], repeats[axis]);
  }
  return shape;
}

void Tile::copies(const Node& node, CopyVisitor visit) {
  if (node.output().elements() == 0) return;
  const View x = view_of(node.input().shape);
  const View y = view_of(node.output().shape);
  StridedCopy copy;
  for (size_t axis = 0; axis < x.shape.size(); ++axis) {
    copy.add_axis(y.shape[axis] / x.shape[axis], 0, x.shape[axis] * y.strides[axis]);
    copy.add_axis(x.shape[axis], x.strides[axis], y.strides[axis]);
  }
  visit(copy);
}

void BroadcastTo::validate(const Node& node) { expect_data_and_lists(node, 1); }

Shape BroadcastTo::infer(const Node& node) const {
  const Shape shape = node.integers(1);
  if (mutual) return broadcast(node.input().shape, shape);
  expect(broadcast(node.input().shape, shape) == shape, "cannot broadcast {} to {}",
         node.input().shape, shape);
  return shape;
}

void BroadcastTo::copies(const Node& node, CopyVisitor visit) {
  const Shape& shape = node.output().shape;
  visit(View{shape, broadcast_strides(node.input().shape, shape)}.copy());
}

}  // namespace plait
