// Arithmetic that treats each element alone. Plain integers wrap around.
#pragma once

#include <array>

#include "graph/node.h"
#include "graph/quantized.h"

namespace plait {

// The encodings that stand for real numbers, as sets of Numeric.
inline constexpr unsigned kAnyFloat = kFloat32 | kFloat16 | kFloat64;
inline constexpr unsigned kAnyQuantized = kQuantized8 | kQuantized16;
inline constexpr unsigned kAnyReal = kAnyFloat | kAnyQuantized;

// Quantized, it is a look-up in a table of `on_quantized`.
struct Unary {
  static constexpr const char* kName = "UNARY";
  static constexpr int kRankChange = 0;
  enum class Kind : uint8_t {
    // These take integers too.
    identity,
    zero,
    abs,
    negate,
    sign,
    square,
    // These do not.
    ceil,
    floor,
    round,  // half to even
    sqrt,
    rsqrt,
    exp,
    log,
    sin,
    cos,
    logistic,
    tanh,
    hard_swish,
    swish,  // x times its logistic
    elu,
    gelu,
    gelu_tanh,  // the usual approximation
    leaky_relu,
    erf,
    expm1,
    log1p,
    tan,
    asin,
    acos,
    atan,
    sinh,
    cosh,
    asinh,
    acosh,
    atanh,
  };

  Kind kind = Kind::identity;
  Activation activation;  // after `identity`, this is ReLU and its kin
  float slope = 0;        // of `leaky_relu`, below zero

  bool makes_whole() const {
    return kind == Kind::ceil || kind == Kind::floor || kind == Kind::round;
  }

  void validate(const Node& node) const;
  static Shape infer(const Node& node) { return node.input().shape; }

  // Before the activation.
  double apply(double x) const;
  int64_t on_integer(int64_t x) const;

  // From a stored input to a stored output. `rounding` is the output's, with the activation.
  int32_t on_quantized(const Node& node, const Rounding& rounding, int64_t stored) const;
  // The output byte for each input byte.
  std::array<uint8_t, 256> table(const Node& node) const;
};

// The inputs broadcast. Quantized, with a and b less their zero points, the steps to round are:
//
//   add, subtract, maximum, minimum    that operation on a * multipliers.a and b * multipliers.b
//   multiply                           (a * b) * multipliers.product
//   prelu                              a * multipliers.a if a >= 0, otherwise as multiply
//   the others                         as add, and then times multipliers.product
//
// `maximum` and `minimum` keep a NaN. On booleans, `maximum` is or, and `minimum` and `multiply`
// are and.
struct Binary {
  static constexpr const char* kName = "BINARY";
  enum class Kind : uint8_t {
    add,
    subtract,
    multiply,
    maximum,
    minimum,
    prelu,
    divide,  // integers truncate
    squared_difference,
    floor_divide,
    floor_modulo,  // has the divisor's sign
    power,
    atan2,
    bitwise_xor,
    shift_right,  // by at least 0 and at most the width less 1
    shift_left,   // likewise
    bitwise_and,
    bitwise_or,
    remainder,  // has the dividend's sign
  };

  Kind kind = Kind::add;
  Activation activation;

  struct Multipliers {
    float a;
    float b;
    float product;
  };

  void validate(const Node& node) const;

  static Shape infer(const Node& node) {
    return broadcast(node.input(0).shape, node.input(1).shape);
  }

  // Whether quantized operands are brought to their real values, not to the output's steps.
  static constexpr bool needs_real_values(Kind kind) { return kind > Kind::prelu; }
  static Multipliers multipliers(const Node& node, Kind kind = Kind::add);

  // For integers of `bits` bits, before they are narrowed to that and before the activation.
  // A negative power truncates, as a quotient does. Throws on a division by zero.
  int64_t on_integers(int64_t a, int64_t b, int bits) const;
  // The same for the one type whose values an int64 cannot all hold.
  uint64_t on_uint64(uint64_t a, uint64_t b) const;
};

// The same real values in the output's encoding: quantizes, dequantizes, requantizes, or changes a
// float's width. At most one side is quantized per channel.
struct Convert {
  static constexpr const char* kName = "CONVERT";
  static constexpr int kRankChange = 0;

  static void validate(const Node& node);
  static Shape infer(const Node& node);
  // A float is divided by the output's scale, since the reciprocal would move values across ties.
  // Any other input, less its zero point, is multiplied by the ratio of the scales.
  static bool divides(const Node& node) {
    return !node.input().is_quantized() && node.output().is_quantized();
  }
  // The divisor, or the multiplier.
  static float factor(const Node& node, int64_t channel = 0);
  static float apply(const Node& node, float value, int64_t channel) {
    return divides(node) ? value / factor(node, channel) : value * factor(node, channel);
  }
};

using ElementwiseOps = OpList<Unary, Binary, Convert>;

}  // namespace plait
