// Sliding windows of three axes. The convolutions take a float32 NDHWC volume, the filter and an
// optional bias.
#pragma once

#include <array>

#include "graph/activation.h"
#include "graph/node.h"
#include "graph/window.h"

namespace plait {

struct VolumeWindow {
  std::array<WindowAxis, 3> axes;  // depth, height, width
  bool same = false;               // these are as in Window
  bool pads_early = false;
  bool rounds_up = false;

  // The window that treats both of its axes as this one does axis i.
  Window along(size_t i) const { return {axes[i], axes[i], same, pads_early, rounds_up}; }

  void validate(const Node& node) const {
    for (size_t i = 0; i < axes.size(); ++i) along(i).validate();
    for (size_t i = 0; i < 3; ++i) {
      if (node.has_input(i)) expect_numeric(node.input(i), kFloat32);
    }
    expect_numeric(node.output(), kFloat32);
  }

  std::array<SlidingAxis, 3> slide(const Shape& volume, const Shape& filter) const {
    const auto axis = [&](size_t i) { return along(i).slide(axes[i], volume[i + 1], filter[i]); };
    return {axis(0), axis(1), axis(2)};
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

// Pools the last three of five axes, with any window. An optional int64 output says where in x each
// first maximum is, or holds -1 for a window that meets nothing but padding.
struct Pool3D {
  static constexpr const char* kName = "POOL_3D";
  enum class Kind : uint8_t { max, sum, average, padded_average };

  Kind kind = Kind::max;
  std::array<int32_t, 3> size{1, 1, 1};
  VolumeWindow window;
  bool column_major = false;  // how a position is counted within its volume

  void validate(const Node& node) const {
    node.expect_operands(1, 0, kind == Kind::max && node.output_count() == 2 ? 2 : 1);
    for (size_t i = 0; i < size.size(); ++i) window.along(i).validate();
    expect_numeric(node.input(),
                   kFloat32 | kFloat64 | (kind == Kind::max ? unsigned{kInteger} : 0));
    expect_same_type(node.input(), node.output());
    expect(node.output_count() == 1 || node.output(1).dtype == DType::i64,
           "the positions are not int64");
  }

  std::array<SlidingAxis, 3> slide(const Node& node) const {
    node.expect_rank(0, 5);
    const Shape& x = node.input().shape;
    return window.slide({x.begin() + 1, x.end()}, {size[0], size[1], size[2]});
  }

  Shape infer(const Node& node, size_t /*output*/) const {
    const auto [depth, height, width] = slide(node);
    const Shape& x = node.input().shape;
    return {x[0], x[1], depth.output, height.output, width.output};
  }
};

using VolumeOps = OpList<Conv3D, TransposeConv3D, Pool3D>;

}  // namespace plait
