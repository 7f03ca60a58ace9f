#include "graph/ops/elementwise.h"

#include <numbers>

namespace plait {
namespace {

unsigned types_for(Binary::Kind kind) {
  using enum Binary::Kind;
  switch (kind) {
    case add:
    case subtract: return kAnyReal | kInteger | kComplex;
    case multiply: return kAnyReal | kInteger | kComplex | kBool;
    case maximum:
    case minimum: return kAnyReal | kInteger | kBool;
    case atan2: return kAnyReal;
    case bitwise_and:
    case bitwise_or:
    case bitwise_xor:
    case shift_left:
    case shift_right: return kInteger;
    default: return kAnyReal | kInteger;
  }
}

int64_t wrapping_negative(int64_t x) { return static_cast<int64_t>(-static_cast<uint64_t>(x)); }

int64_t wrapping_product(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}

int64_t wrapping_sum(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}

uint64_t unsigned_power(uint64_t base, uint64_t exponent) {
  uint64_t result = 1;
  for (; exponent > 0; exponent /= 2, base *= base) {
    if (exponent % 2 != 0) result *= base;
  }
  return result;
}

int64_t wrapping_power(int64_t base, int64_t exponent) {
  if (exponent < 0) {
    if (base == 0) fail(ErrorCode::run_failed, "raises the integer 0 to the power {}", exponent);
    if (base != 1 && base != -1) return 0;
    return exponent % 2 != 0 ? base : 1;
  }
  return static_cast<int64_t>(unsigned_power(base, exponent));
}

uint64_t nonzero_divisor(uint64_t divisor) {
  if (divisor == 0) fail(ErrorCode::run_failed, "divides an integer by zero");
  return divisor;
}

int64_t divide_integers(Binary::Kind kind, int64_t a, int64_t b) {
  nonzero_divisor(b);
  // The processor traps on the lowest integer over -1.
  const int64_t quotient = b == -1 ? wrapping_negative(a) : a / b;
  const int64_t remainder = b == -1 ? 0 : a % b;
  if (kind == Binary::Kind::remainder) return remainder;
  const bool rounded_up = remainder != 0 && (remainder < 0) != (b < 0);
  if (kind == Binary::Kind::floor_modulo) return rounded_up ? remainder + b : remainder;
  return rounded_up && kind == Binary::Kind::floor_divide ? quotient - 1 : quotient;
}

}  // namespace

void Unary::validate(const Node& node) const {
  node.expect_operands(1);
  expect_numeric(node.input(), kind <= Kind::square ? kAnyReal | kInteger : kAnyReal);
  expect_same_type(node.input(), node.output());
}

double Unary::apply(double x) const {
  using std::numbers::inv_sqrtpi;
  using std::numbers::sqrt2;
  switch (kind) {
    case Kind::identity: break;
    case Kind::zero: return 0;
    case Kind::abs: return std::abs(x);
    case Kind::negate: return -x;
    case Kind::sign: return std::isnan(x) ? x : int{x > 0} - int{x < 0};
    case Kind::square: return x * x;
    case Kind::ceil: return std::ceil(x);
    case Kind::floor: return std::floor(x);
    case Kind::round: return std::nearbyint(x);
    case Kind::sqrt: return std::sqrt(x);
    case Kind::rsqrt: return 1 / std::sqrt(x);
    case Kind::exp: return std::exp(x);
    case Kind::log: return std::log(x);
    case Kind::sin: return std::sin(x);
    case Kind::cos: return std::cos(x);
    case Kind::logistic: return 1 / (1 + std::exp(-x));
    case Kind::tanh: return std::tanh(x);
    case Kind::hard_swish: return x * std::clamp(x + 3, 0.0, 6.0) / 6;
    case Kind::swish: return x / (1 + std::exp(-x));
    case Kind::elu: return x < 0 ? std::expm1(x) : x;
    case Kind::gelu: return x * std::erfc(-x / sqrt2) / 2;
    case Kind::gelu_tanh:
      return x * (1 + std::tanh(sqrt2 * inv_sqrtpi * (x + 0.044715 * x * x * x))) / 2;
    case Kind::leaky_relu: return x < 0 ? x * slope : x;
    case Kind::erf: return std::erf(x);
    case Kind::expm1: return std::expm1(x);
    case Kind::log1p: return std::log1p(x);
    case Kind::tan: return std::tan(x);
    case Kind::asin: return std::asin(x);
    case Kind::acos: return std::acos(x);
    case Kind::atan: return std::atan(x);
    case Kind::sinh: return std::sinh(x);
    case Kind::cosh: return std::cosh(x);
    case Kind::asinh: return std::asinh(x);
    case Kind::acosh: return std::acosh(x);
    case Kind::atanh: return std::atanh(x);
  }
  return x;
}

int64_t Unary::on_integer(int64_t x) const {
  switch (kind) {
    case Kind::zero: return 0;
    case Kind::abs: return x < 0 ? wrapping_negative(x) : x;
    case Kind::negate: return wrapping_negative(x);
    case Kind::sign: return std::clamp<int64_t>(x, -1, 1);
    case Kind::square: return wrapping_product(x, x);
    default: return x;
  }
}

int32_t Unary::on_quantized(const Node& node, const Rounding& rounding, int64_t stored) const {
  const Tensor& x = node.input();
  // In float32, as a dequantization, the float operation and a quantization would have it.
  const float real = static_cast<float>(stored - x.zero_point()) * x.scale();
  return rounding(static_cast<float>(apply(real)) / node.output().scale());
}

std::array<uint8_t, 256> Unary::table(const Node& node) const {
  const Rounding rounding = rounding_for(node.output(), activation);
  const IntegerRange range = range_of(node.input().dtype);
  std::array<uint8_t, 256> bytes{};
  for (int64_t stored = range.min; stored <= range.max; ++stored) {
    bytes[stored & 0xff] = static_cast<uint8_t>(on_quantized(node, rounding, stored));
  }
  return bytes;
}

void Binary::validate(const Node& node) const {
  node.expect_operands(2);
  expect_numeric(node.input(0), types_for(kind));
  expect_same_type(node.input(0), node.input(1));
  expect_same_type(node.input(0), node.output());
  expect_supported(activation.is_identity() || !is_numeric(node.output(), kBool | kComplex),
                   "has an activation on {}", node.output().dtype);
}

Binary::Multipliers Binary::multipliers(const Node& node, Kind kind) {
  const float a = node.input(0).scale();
  const float b = node.input(1).scale();
  const Tensor& y = node.output();
  if (needs_real_values(kind)) return {a, b, multiplier(1, y)};
  return {multiplier(a, y), multiplier(b, y), multiplier(double{a} * b, y)};
}

int64_t Binary::on_integers(int64_t a, int64_t b, int bits) const {
  const int64_t difference = wrapping_sum(a, wrapping_negative(b));
  switch (kind) {
    case Kind::add: return wrapping_sum(a, b);
    case Kind::subtract: return difference;
    case Kind::multiply: return wrapping_product(a, b);
    case Kind::maximum: return std::max(a, b);
    case Kind::minimum: return std::min(a, b);
    case Kind::squared_difference: return wrapping_product(difference, difference);
    case Kind::prelu: return a < 0 ? wrapping_product(a, b) : a;
    case Kind::power: return wrapping_power(a, b);
    case Kind::bitwise_and: return a & b;
    case Kind::bitwise_or: return a | b;
    case Kind::bitwise_xor: return a ^ b;
    case Kind::shift_left: return a << std::clamp<int64_t>(b, 0, bits - 1);
    case Kind::shift_right: return a >> std::clamp<int64_t>(b, 0, bits - 1);
    default: return divide_integers(kind, a, b);
  }
}

uint64_t Binary::on_uint64(uint64_t a, uint64_t b) const {
  switch (kind) {
    case Kind::maximum: return std::max(a, b);
    case Kind::minimum: return std::min(a, b);
    case Kind::prelu: return a;
    case Kind::power: return unsigned_power(a, b);
    case Kind::shift_left: return a << std::min<uint64_t>(b, 63);
    case Kind::shift_right: return a >> std::min<uint64_t>(b, 63);
    case Kind::divide:
    case Kind::floor_divide: return a / nonzero_divisor(b);
    case Kind::remainder:
    case Kind::floor_modulo: return a % nonzero_divisor(b);
    default: return on_integers(static_cast<int64_t>(a), static_cast<int64_t>(b), 64);
  }
}

void Convert::validate(const Node& node) {
  node.expect_operands(1);
  for (const Tensor* side : {&node.input(), &node.output()}) {
    const bool has_scales =
        side->is_quantized() && (is_8_bit(side->dtype) || side->dtype == DType::i16 ||
                                 side->dtype == DType::u16 || side->dtype == DType::i32);
    if (!has_scales) expect_numeric(*side, kFloat32 | kAnyQuantized);
  }
  expect_supported(
      !node.input().quantization.per_channel() || !node.output().quantization.per_channel(),
      "both its input and its output are quantized per channel");
}

Shape Convert::infer(const Node& node) {
  const Shape& shape = node.input().shape;
  const Quantization& wanted = node.output().quantization;
  expect(!wanted.per_channel() || (wanted.axis >= 0 && wanted.axis < shape.size() &&
                                   shape[wanted.axis] == wanted.scales.size()),
         "the input is {} but the output has {} scales along axis {}", node.input(),
         wanted.scales.size(), wanted.axis);
  return shape;
}

float Convert::factor(const Node& node, int64_t channel) {
  const auto unit = [&](const Tensor& tensor) -> double {
    return tensor.is_quantized() ? tensor.quantization.scale(channel) : 1;
  };
  const double output = unit(node.output());
  return static_cast<float>(divides(node) ? output : unit(node.input()) / output);
}

}  // namespace plait
