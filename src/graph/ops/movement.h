// Operations that move elements of any type without computing on them.
#pragma once

#include "base/arithmetic.h"
#include "graph/node.h"

namespace plait {

// The same bytes under another shape. Inputs: x, and a list whose meaning depends on `kind`.
struct Reshape {
  static constexpr const char* kName = "RESHAPE";
  static constexpr uint32_t kShapeOperands = operand_set(1);
  enum class Kind : uint8_t {
    to_shape,          // the new shape, in which one dimension may be -1
    squeeze,           // the axes of length 1 to drop; all of them if the list is absent or empty
    expand,            // one axis of the output, which is new
    same,              // no list, and no change
    unscalar,          // no list; a scalar becomes a vector, and nothing else changes
    to_shape_keeping,  // as `to_shape`, but a 0 keeps the length that x has on that axis
    unsqueeze,         // any number of axes of the output, which are new
    flatten,  // to a matrix: the first axis of x that goes into the columns, up to its rank
  };

  Kind kind = Kind::to_shape;

  void validate(const Node& node) const {
    const bool needs_list = kind == Kind::to_shape || kind == Kind::expand || kind > Kind::unscalar;
    needs_list ? node.expect_operands(2) : node.expect_operands(1, 1);
    if (node.has_input(1)) expect_numeric(node.input(1), kIndex);
    expect(widened(node.input().dtype) == widened(node.output().dtype), "turns {} into {}",
           node.input().dtype, node.output().dtype);
  }

  Shape infer(const Node& node) const {
    const Shape list = node.has_input(1) ? node.integers(1) : Shape{};
    const Shape& x = node.input().shape;
    if (kind == Kind::unscalar && x.empty()) return {1};
    if (kind == Kind::same || kind == Kind::unscalar) return x;
    const bool takes_one = kind == Kind::expand || kind == Kind::flatten;
    expect(!takes_one || list.size() == 1, "has the axes {}; expected one", list);
    if (kind == Kind::expand || kind == Kind::unsqueeze) return expanded(x, list);
    if (kind == Kind::flatten) return flattened(x, list[0]);
    if (kind == Kind::to_shape_keeping) return completed_keeping(x, list);
    return kind == Kind::squeeze ? squeezed(x, list) : completed(x, list);
  }

  // Beside an empty axis any length would fit. The empty axes of both sides then take no part.
  static int64_t missing_length(Shape x, Shape others) {
    if (product(others) == 0) {
      std::ranges::replace(x, 0, 1);
      std::ranges::replace(others, 0, 1);
    }
    return product(x) / product(others);
  }

  static Shape completed(const Shape& x, const Shape& wanted) {
    Shape shape = wanted;
    int64_t* open = std::find(shape.begin(), shape.end(), -1);
    if (open != shape.end()) *open = 1;
    check_shape(shape);
    if (open != shape.end()) *open = missing_length(x, shape);
    expect(product(shape) == product(x), "cannot reshape {} to {}", x, wanted);
    return shape;
  }

  // Kept axes take no part in finding the length of a -1, so an empty batch does not hide it.
  static Shape completed_keeping(const Shape& x, Shape wanted) {
    Shape filled_x = x;
    Shape filled = wanted;
    for (size_t axis = 0; axis < wanted.size(); ++axis) {
      if (wanted[axis] != 0) continue;
      expect(axis < x.size(), "cannot keep the length of axis {} of {}", axis, x);
      wanted[axis] = x[axis];
      filled[axis] = filled_x[axis] = std::max<int64_t>(x[axis], 1);
    }
    int64_t* open = std::find(wanted.begin(), wanted.end(), -1);
    if (open != wanted.end() && filled_x != x) {
      check_shape(filled_x);
      *open = completed(filled_x, filled)[open - wanted.begin()];
    }
    return completed(x, wanted);
  }

  static Shape flattened(const Shape& x, int64_t axis) {
    const size_t first = axis == std::ssize(x) ? x.size() : resolve_axis(axis, x.size());
    return {product(x, 0, first), product(x, first)};
  }

  static Shape expanded(const Shape& x, const Shape& axes) {
    Shape shape = Shape::filled(x.size() + axes.size(), 0);
    for (const int64_t axis : axes) {
      expect(shape[resolve_axis(axis, shape.size())]++ == 0, "lists axis {} twice", axis);
    }
    const int64_t* next = x.begin();
    for (int64_t& dim : shape) dim = dim == 1 ? 1 : *next++;
    return shape;
  }

  static Shape squeezed(const Shape& x, const Shape& axes) {
    Shape shape;
    for (size_t axis = 0; axis < x.size(); ++axis) {
      bool listed = false;
      for (const int64_t each : axes) listed |= resolve_axis(each, x.size()) == axis;
      expect(!listed || x[axis] == 1, "cannot squeeze axis {} of {}", axis, x);
      if (axes.empty() ? x[axis] != 1 : !listed) shape.push_back(x[axis]);
    }
    return shape;
  }
};

struct Concat {
  static constexpr const char* kName = "CONCAT";

  int32_t axis = 0;

  static void validate(const Node& node) {
    node.expect_operands(std::max<size_t>(1, node.input_count()));
    for (size_t i = 0; i < node.input_count(); ++i) {
      expect_same_encoding(node.input(i), node.output());
    }
  }

  Shape infer(const Node& node) const {
    Shape shape = node.input(0).shape;
    const size_t joined = resolve_axis(axis, shape.size());
    for (size_t i = 1; i < node.input_count(); ++i) {
      node.expect_rank(i, shape.size());
      Shape other = node.input(i).shape;
      other[joined] = (shape[joined] += other[joined]);
      expect(other == shape, "cannot join {} and {} along axis {}", node.input(0).shape,
             node.input(i).shape, axis);
    }
    return shape;
  }
};

// Inputs: x; a [rank, 2] list of how much to add before and after each axis; optionally the value
// to add, which otherwise is the real number zero.
struct Pad {
  static constexpr const char* kName = "PAD";
  static constexpr int kRankChange = 0;
  static constexpr uint32_t kShapeOperands = operand_set(1);

  static void validate(const Node& node) {
    node.expect_operands(2, 1);
    expect_numeric(node.input(1), kIndex);
    expect_same_encoding(node.input(0), node.output());
    expect_supported(!node.output().quantization.per_channel(), "is quantized per channel");
    if (node.has_input(2)) expect_same_encoding(node.input(2), node.output());
  }

  static int64_t before(const Node& node, int64_t axis) { return node.integer(1, 2 * axis); }
  static int64_t after(const Node& node, int64_t axis) { return node.integer(1, 2 * axis + 1); }

  static Shape infer(const Node& node) {
    Shape shape = node.input(0).shape;
    const auto rank = static_cast<int64_t>(shape.size());
    node.expect_elements(1, 2 * rank);
    if (node.has_input(2)) node.expect_elements(2, 1);
    for (int64_t axis = 0; axis < rank; ++axis) {
      expect(before(node, axis) >= 0 && after(node, axis) >= 0, "a padding is negative");
      shape[axis] = checked_add(shape[axis], checked_add(before(node, axis), after(node, axis)));
    }
    return shape;
  }
};

// The input's dimensions. It never runs as a step, since each Plan knows them.
struct ShapeOf {
  static constexpr const char* kName = "SHAPE";

  static void validate(const Node& node) {
    node.expect_operands(1);
    expect_numeric(node.output(), kIndex);
  }

  static Shape infer(const Node& node) { return {static_cast<int64_t>(node.input().rank())}; }
};

using MovementOps = OpList<ShapeOf, Reshape, Concat, Pad>;

}  // namespace plait
