// Convolutions of float32 NDHWC volumes. Their inputs are x, the filter and an optional bias.
#pragma once

#include <array>

#include "graph/activation.h"
#include "graph/node.h"
#include "graph/window.h"

namespace plait {

struct VolumeWindow {
  std::array<WindowAxis, 3> axes;  // depth, height, width
  bool same = false;

  void validate(const Node& node) const {
    for (const WindowAxis& axis : axes) Window{axis, axis}.validate();
    for (size_t i = 0; i < 3; ++i) {
      if (node.has_input(i)) expect_numeric(node.input(i), kFloat32);
    }
    expect_numeric(node.output(), kFloat32);
  }

  std::array<SlidingAxis, 3> slide(const Shape& volume, const Shape& filter) const {
    const auto along = [&](size_t i) {
      return Window{.same = same}.slide(axes[i], volume[i + 1], filter[i]);
    };
    return {along(0), along(1), along(2)};
  }
};

// The filter is [depth, height, width, inputs, outputs].
struct Conv3D {
  static constexpr const char* kName = "CONV_3D";

  VolumeWindow window;
  Activation activation;

  void validate(const Node& node) const {
    node.expect_operands(2, 1);
    window.validate(node);
  }

  Shape infer(const Node& node) const {
    node.expect_rank(0, 5);
    node.expect_rank(1, 5);
    const Shape& x = node.input(0).shape;
    const Shape& w = node.input(1).shape;
    expect(x[4] > 0 && w[3] == x[4], "the filter {} does not fit the input {}", w, x);
    if (node.has_input(2)) node.expect_elements(2, w[4]);
    const auto [depth, height, width] = window.slide(x, w);
    return {x[0], depth.output, height.output, width.output, w[4]};
  }
};

// The filter is [depth, height, width, outputs, inputs]. Input 3 is the output's shape.
struct TransposeConv3D {
  static constexpr const char* kName = "TRANSPOSE_CONV_3D";
  static constexpr uint32_t kShapeOperands = operand_set(3);

  VolumeWindow window;
  Activation activation;

  void validate(const Node& node) const {
    node.expect_operands(2, 2);
    window.validate(node);
    expect(node.has_input(3), "the output's shape is missing");
    expect_numeric(node.input(3), kIndex);
  }

  Shape infer(const Node& node) const {
    node.expect_rank(0, 5);
    node.expect_rank(1, 5);
    node.expect_elements(3, 5);
    const Shape& x = node.input(0).shape;
    const Shape& w = node.input(1).shape;
    const Shape y = node.integers(3);
    check_shape(y);
    const auto [depth, height, width] = window.slide(y, w);
    expect(w[4] > 0 && y[4] == w[3] &&
               x == Shape{y[0], depth.output, height.output, width.output, w[4]},
           "the input {} and the filter {} cannot give the shape {}", x, w, y);
    if (node.has_input(2)) node.expect_elements(2, w[3]);
    return y;
  }
};

using VolumeOps = OpList<Conv3D, TransposeConv3D>;

}  // namespace plait
