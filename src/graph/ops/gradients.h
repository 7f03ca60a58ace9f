// The steps of backpropagation that no formula over other operations does at speed. All are in
// float32, and dy is the gradient of a loss by the result of the operation that they go back
// through.
#pragma once

#include "graph/ops/images.h"
#include "graph/ops/products.h"

namespace plait {

inline void expect_two_floats(const Node& node) {
  node.expect_operands(2);
  for (const Tensor* tensor : {&node.input(0), &node.input(1), &node.output()}) {
    expect_numeric(*tensor, kFloat32);
  }
}

// The gradient by a Conv's filter, as [height, width, inputs of a group, outputs]. Inputs: x, dy.
// Padding counts as zeros.
struct FilterGradient {
  static constexpr const char* kName = "FILTER_GRADIENT";
  static constexpr int kRankChange = 0;

  Window window;
  int32_t height = 1;
  int32_t width = 1;
  int32_t groups = 1;

  void validate(const Node& node) const {
    expect_two_floats(node);
    window.validate();
    expect(groups >= 1, "has {} groups", groups);
  }

  ConvGeometry geometry(const Node& node) const {
    node.expect_rank(0, 4);
    node.expect_rank(1, 4);
    const Shape& x = node.input(0).shape;
    const Shape& dy = node.input(1).shape;
    const SlidingAxis rows = window.slide(window.height, x[1], height);
    const SlidingAxis columns = window.slide(window.width, x[2], width);
    expect(dy == Shape{x[0], rows.output, columns.output, dy[3]} && x[3] % groups == 0 &&
               dy[3] % groups == 0,
           "the gradient {} does not fit the input {} in {} groups", dy, x, groups);
    const Shape filter{height, width, x[3] / groups, dy[3]};
    check_shape(filter);
    const Coordinates strides = strides_of(filter);
    return {x[0], rows, columns, x[3], dy[3], groups, {1, strides[0], strides[1], strides[2]}};
  }

  Shape infer(const Node& node) const {
    const ConvGeometry conv = geometry(node);
    return {height, width, conv.group_inputs(), conv.output_channels};
  }
};

// The gradient by the input of a max Pool: each dy goes to the first maximum of its window, or to
// its first NaN. Inputs: x, dy.
struct MaxPoolGradient {
  static constexpr const char* kName = "MAX_POOL_GRADIENT";
  static constexpr int kRankChange = 0;

  Pool pool;

  void validate(const Node& node) const {
    expect_two_floats(node);
    pool.validate_window();
  }

  Shape infer(const Node& node) const {
    expect(node.input(1).shape == pool.infer(node), "the gradient {} does not fit the input {}",
           node.input(1).shape, node.input(0).shape);
    return node.input(0).shape;
  }
};

// Zero where a clamp's result y has reached an end of its range, and dy elsewhere. Inputs: y, dy.
struct ClampGradient {
  static constexpr const char* kName = "CLAMP_GRADIENT";
  static constexpr int kRankChange = 0;

  Activation range;

  static void validate(const Node& node) { expect_two_floats(node); }

  static Shape infer(const Node& node) {
    expect(node.input(1).shape == node.input(0).shape, "the gradient {} does not fit the result {}",
           node.input(1).shape, node.input(0).shape);
    return node.input(0).shape;
  }
};

using GradientOps = OpList<FilterGradient, MaxPoolGradient, ClampGradient>;

}  // namespace plait
