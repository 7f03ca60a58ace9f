#include <numbers>

#include "train/gradients/rules.h"

namespace plait::train {
namespace {

Value squared(Value x) { return unary(Unary::Kind::square, x); }
Value one_minus(Value x) { return x.like(1) - x; }
Value or_zero(Value condition, Value x) { return where(condition, x, x.like(0)); }

Value gelu_slope(Value x) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  const Value density = unary(Unary::Kind::exp, squared(x) * -0.5) * (inv_sqrtpi / sqrt2);
  return unary(Unary::Kind::erf, x * (1 / sqrt2)) * 0.5 + 0.5 + x * density;
}

Value gelu_tanh_slope(Value x) {
  constexpr double kScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  constexpr double kCubic = 0.044715;
  x = clamped(x, {-16, 16});  // beyond which the slope is 0 or 1, and a cube might overflow
  const Value t = unary(Unary::Kind::tanh, x * (squared(x) * (kCubic * kScale) + kScale));
  const Value inner_slope = squared(x) * (3 * kCubic * kScale) + kScale;
  return (t + x * one_minus(squared(t)) * inner_slope) * 0.5 + 0.5;
}

Value hard_swish_slope(Value x) {
  constexpr Activation kUnit{0, 1};
  const Value sixth = x * (1.0 / 6);
  const Value gate = clamped(sixth + 0.5, kUnit);
  return gate + emit(ClampGradient{kUnit}, {gate, sixth});
}

// Left out where it is zero.
Value slope_of(const Unary& op, const Backward& back) {
  using enum Unary::Kind;
  const Value x = back.x();
  switch (op.kind) {
    case identity: return x.like(1);
    case negate: return x.like(-1);
    case zero:
    case sign:
    case ceil:
    case floor:
    case round: break;
    case abs: return unary(sign, x);
    case square: return x * 2;
    case sqrt: return x.like(0.5) / back.y();
    case rsqrt: return back.y() * -0.5 / x;
    case exp: return back.y();
    case expm1: return unary(exp, x);
    case log: return x.like(1) / x;
    case log1p: return x.like(1) / (x + 1);
    case sin: return unary(cos, x);
    case cos: return -unary(sin, x);
    case tan: return squared(back.y()) + 1;
    case asin: return unary(rsqrt, one_minus(squared(x)));
    case acos: return -unary(rsqrt, one_minus(squared(x)));
    case atan: return x.like(1) / (squared(x) + 1);
    case sinh: return unary(cosh, x);
    case cosh: return unary(sinh, x);
    case tanh: return one_minus(squared(back.y()));
    case asinh: return unary(rsqrt, squared(x) + 1);
    case acosh: return unary(rsqrt, squared(x) + -1);
    case atanh: return x.like(1) / one_minus(squared(x));
    case erf: return unary(exp, -squared(x)) * (2 * std::numbers::inv_sqrtpi);
    case logistic: return back.y() * one_minus(back.y());
    case swish: {
      const Value gate = unary(logistic, x);
      return gate + back.y() * one_minus(gate);
    }
    case hard_swish: return hard_swish_slope(x);
    case elu: return clamped(back.y(), {.max = 0}) + 1;
    case gelu: return gelu_slope(x);
    case gelu_tanh: return gelu_tanh_slope(x);
    case leaky_relu: return where(less(x.like(0), x), x.like(1), x.like(op.slope));
  }
  return {};
}

// Equal operands share it, as in PyTorch.
Value winners_share(Value dy, Value wins, Value ties) {
  return where(ties, dy * 0.5, or_zero(wins, dy));
}

// The limits where the formulas would give zero times an infinity.
Value power_slope(const Backward& back, size_t i) {
  const Value a = back.x(0);
  const Value b = back.x(1);
  const Value slope =
      i == 0 ? b * binary(Binary::Kind::power, a, b + -1) : back.y() * unary(Unary::Kind::log, a);
  return where(equal(i == 0 ? b : a, a.like(0)), a.like(0), slope);
}

// In the result's shape.
Value broadcast_gradient(const Binary& op, const Backward& back, size_t i) {
  using enum Binary::Kind;
  const Value own = back.x(i);
  const Value other = back.x(1 - i);
  const Value dy = back.dy();
  switch (op.kind) {
    case add: return dy;
    case subtract: return i == 0 ? dy : -dy;
    case multiply: return dy * other;
    case divide: return i == 0 ? dy / other : -dy * back.y() / own;
    case maximum: return winners_share(dy, less(other, own), equal(own, other));
    case minimum: return winners_share(dy, less(own, other), equal(own, other));
    case prelu:
      return i == 0 ? where(less(own.like(0), own), dy, dy * other)
                    : dy * clamped(other, {.max = 0});
    case squared_difference: return dy * (own - other) * 2;
    case power: return dy * power_slope(back, i);
    case atan2: return (i == 0 ? dy : -dy) * other / (squared(own) + squared(other));
    case floor_modulo:
    case remainder: return i == 0 ? dy : dy * unary(Unary::Kind::round, (back.y() - other) / own);
    case floor_divide:
    case bitwise_and:
    case bitwise_or:
    case bitwise_xor:
    case shift_left:
    case shift_right: break;
  }
  return {};
}

}  // namespace

Value gradient(const Unary& op, const Backward& back, size_t /*i*/) {
  const Value slope = slope_of(op, back);
  if (!slope) return {};
  return slope.number() == 1.0 ? back.dy() : back.dy() * slope;
}

Value gradient(const Binary& op, const Backward& back, size_t i) {
  const Value whole = broadcast_gradient(op, back, i);
  return whole ? summed_to(whole, back.input(i).shape) : Value();
}

Value gradient(const Select& op, const Backward& back, size_t i) {
  const Value zero = back.dy().like(0);
  const Value condition = in_shape(back.operand(0), op.condition_shape(back));
  return summed_to(i == 1 ? where(condition, back.dy(), zero) : where(condition, zero, back.dy()),
                   back.input(i).shape);
}

}  // namespace plait::train
