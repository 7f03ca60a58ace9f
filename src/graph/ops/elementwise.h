// Operations that treat each element alone.
#pragma once

#include <array>

#include "graph/node.h"
#include "graph/quantized.h"

namespace plait {

// Quantized, it is a look-up in `table`.
struct Unary {
  static constexpr const char* kName = "UNARY";
  enum class Kind : uint8_t { identity, logistic, tanh, hard_swish };

  Kind kind = Kind::identity;
  Activation activation;  // after `identity`, this is ReLU and its kin

  static void validate(const Node& node) {
    node.expect_operands(1);
    expect_numeric(node.input(), kFloat32 | kQuantized8);
    expect_same_type(node.input(), node.output());
  }

  static Shape infer(const Node& node) { return node.input().shape; }

  // Before the activation.
  double apply(double x) const {
    switch (kind) {
      case Kind::identity: break;
      case Kind::logistic: return 1 / (1 + std::exp(-x));
      case Kind::tanh: return std::tanh(x);
      case Kind::hard_swish: return x * std::clamp(x + 3, 0.0, 6.0) / 6;
    }
    return x;
  }

  // The output byte for each input byte.
  std::array<uint8_t, 256> table(const Node& node) const {
    const Tensor& x = node.input();
    const Rounding rounding = rounding_for(node.output(), activation);
    std::array<uint8_t, 256> bytes{};
    for (int64_t stored = range_of(x.dtype).min; stored <= range_of(x.dtype).max; ++stored) {
      const double y = apply(static_cast<double>(stored - x.zero_point()) * x.scale());
      bytes[stored & 0xff] = static_cast<uint8_t>(rounding(multiplier(y, node.output())));
    }
    return bytes;
  }
};

// The inputs broadcast. Quantized, with a and b less their zero points, the steps to round are:
//
//   add, subtract, maximum, minimum    that operation on a * multipliers.a and b * multipliers.b
//   multiply                           (a * b) * multipliers.product
//   prelu                              a * multipliers.a if a >= 0, otherwise as multiply
struct Binary {
  static constexpr const char* kName = "BINARY";
  enum class Kind : uint8_t { add, subtract, multiply, maximum, minimum, prelu };

  Kind kind = Kind::add;
  Activation activation;

  struct Multipliers {
    float a;
    float b;
    float product;
  };

  void validate(const Node& node) const {
    node.expect_operands(2);
    expect_numeric(node.input(0), kFloat32 | kQuantized8 | (kind == Kind::prelu ? 0 : kIndex));
    expect_same_type(node.input(0), node.input(1));
    expect_same_type(node.input(0), node.output());
    expect_supported(is_8_bit(node.output().dtype) || !node.output().is_quantized(),
                     "is quantized {}", node.output().dtype);
  }

  static Shape infer(const Node& node) {
    return broadcast(node.input(0).shape, node.input(1).shape);
  }

  static Multipliers multipliers(const Node& node) {
    const double a = node.input(0).scale();
    const double b = node.input(1).scale();
    const Tensor& y = node.output();
    return {multiplier(a, y), multiplier(b, y), multiplier(a * b, y)};
  }
};

// The same real values in the output's encoding: quantizes, dequantizes, requantizes, or changes a
// float's width. The input, less its zero point, is multiplied once by `factor`.
struct Convert {
  static constexpr const char* kName = "CONVERT";

  static void validate(const Node& node) {
    node.expect_operands(1);
    const Tensor& x = node.input();
    const bool per_channel = is_8_bit(x.dtype) && x.quantization.per_channel();
    if (!per_channel) expect_numeric(x, kFloat32 | kFloat16 | kQuantized8);
    expect_numeric(node.output(), kFloat32 | kFloat16 | kQuantized8);
  }

  static Shape infer(const Node& node) { return node.input().shape; }

  static float factor(const Node& node, int64_t channel = 0) {
    const Tensor& x = node.input();
    const float unit = x.is_quantized() ? x.quantization.scale(channel) : 1.0F;
    return node.output().is_quantized() ? multiplier(unit, node.output()) : unit;
  }
};

using ElementwiseOps = OpList<Unary, Binary, Convert>;

}  // namespace plait
