// The discrete Fourier transform of any length, on numbers that are pairs of floats.
#pragma once

#include "graph/node.h"

namespace plait {

// Inputs: x, whose last axis holds a real part and maybe an imaginary one; the axis of the signals;
// and optionally the transform's length, to fit which they are cut or padded with zeros. One sample
// that is not finite makes its whole signal's result NaN.
struct Fourier {
  static constexpr const char* kName = "FOURIER";
  static constexpr int kRankChange = 0;
  enum Input : uint8_t { kX, kAxis, kLength };
  static constexpr uint32_t kShapeOperands = operand_set(kAxis, kLength);

  bool inverse = false;  // which also divides by the length
  // A spectrum has only the bins that a real signal's symmetry does not imply.
  bool one_sided = false;

  bool gives_reals() const { return inverse && one_sided; }

  static void validate(const Node& node) {
    node.expect_operands(2, 1);
    expect_numeric(node.input(), kFloat32 | kFloat64);
    expect_numeric(node.input(kAxis), kIndex);
    if (node.has_input(kLength)) expect_numeric(node.input(kLength), kIndex);
    expect_same_type(node.input(), node.output());
  }

  static size_t axis(const Node& node) {
    return resolve_axis(node.integer(kAxis), node.input().rank());
  }

  int64_t length(const Node& node) const {
    if (node.has_input(kLength)) return node.integer(kLength);
    const int64_t given = node.input().shape[axis(node)];
    return gives_reals() ? 2 * (given - 1) : given;
  }

  Shape infer(const Node& node) const {
    node.expect_elements(kAxis, 1);
    if (node.has_input(kLength)) node.expect_elements(kLength, 1);
    Shape shape = node.input().shape;
    expect(axis(node) + 1 < shape.size() && (shape.back() == 1 || shape.back() == 2),
           "the input is {}; expected a last axis of length 1 or 2, after that of the signals",
           node.input());
    expect(length(node) > 0, "has the length {}", length(node));
    shape[axis(node)] = one_sided && !inverse ? length(node) / 2 + 1 : length(node);
    shape.back() = gives_reals() ? 1 : 2;
    return shape;
  }
};

using FourierOps = OpList<Fourier>;

}  // namespace plait
