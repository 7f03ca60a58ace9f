// Exponentials, logarithms, sines and the functions made from them, to a few units in the last
// place. They are finite wherever the true result is, and NaN passes through.
#pragma once

#include "backends/cpu/kernels/numbers.h"

namespace plait::cpu {
namespace {

constexpr float kInfinity = __builtin_inff();
// ln 2 in two parts. The first has so few bits that its whole multiples are exact.
constexpr float kCoarseLn2 = 0.693359375F;
constexpr float kFineLn2 = -2.12194440e-4F;

// The coefficients run from the highest power down.
template <class... Rest>
PLAIT_INLINE Floats polynomial(Floats x, float highest, Rest... rest) {
  Floats sum = splat(highest);
  ((sum = hn::MulAdd(sum, x, splat(rest))), ...);
  return sum;
}

// e^x = scale * (1 + excess), kept apart so that e^x - 1 loses nothing near zero.
struct Exponential {
  Floats scale;
  Floats excess;
};

// With x = n ln 2 + r, the excess is a Taylor series in r.
PLAIT_INLINE Floats excess_over_power(Floats x, Floats n) {
  const Floats r = hn::MulAdd(n, splat(-kFineLn2), hn::MulAdd(n, splat(-kCoarseLn2), x));
  return r * polynomial(r, 1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F);
}

// For x <= 0. The lower bound on x makes n = -127, whose scale is exactly zero.
PLAIT_INLINE Exponential split_exponential(Floats x) {
  x = clamp(x, splat(-88.0F), splat(0.0F));
  const Floats shifted = hn::MulAdd(x, splat(1.44269504F), splat(kRoundingShift + 127));
  return {hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kInts, shifted))),
          excess_over_power(x, shifted - splat(kRoundingShift + 127))};
}

// 2^n is applied in two halves, so that overflow and underflow come about by themselves.
PLAIT_INLINE Floats exp(Floats x) {
  x = clamp(x, splat(-105.0F), splat(89.0F));
  const Floats shifted = hn::MulAdd(x, splat(1.44269504F), splat(kRoundingShift));
  const Ints n = hn::BitCast(kInts, shifted) - splat(kRoundingShiftBits);
  const auto power = [](Ints k) { return hn::BitCast(kFloats, hn::ShiftLeft<23>(k + splat(127))); };
  const Ints half = hn::ShiftRight<1>(n);
  const Floats mantissa = excess_over_power(x, shifted - splat(kRoundingShift)) + splat(1.0F);
  return mantissa * power(half) * power(n - half);
}

// For x <= 0, and cheaper than the above: the polynomial is the fifth-degree one of least relative
// error, 1e-7, and ln 2 in one part adds 3e-9 times x.
PLAIT_INLINE Floats exp_of_negative(Floats x) {
  x = at_least(x, splat(-88.0F));
  const Floats shifted = hn::MulAdd(x, splat(1.44269504F), splat(kRoundingShift + 127));
  const Floats scale = hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kInts, shifted)));
  const Floats r = hn::MulAdd(shifted - splat(kRoundingShift + 127), splat(-0.693147181F), x);
  return hn::MulAdd(
      scale * r,
      polynomial(r, 0.00829031505F, 0.0418979302F, 0.166676357F, 0.499991506F, 0.999999702F),
      scale);
}

PLAIT_INLINE Floats logistic(Floats x) {
  const Floats small = exp_of_negative(hn::Neg(hn::Abs(x)));
  return hn::IfThenElse(x < splat(0.0F), small, splat(1.0F)) / (small + splat(1.0F));
}

PLAIT_INLINE Floats tanh(Floats x) {
  const auto [scale, excess] = split_exponential(hn::Abs(x) * splat(-2.0F));
  const Floats less_one = hn::MulAdd(scale, excess, scale - splat(1.0F));
  return hn::CopySign(less_one / (less_one + splat(2.0F)), x);
}

PLAIT_INLINE Floats elu(Floats x) {
  const auto [scale, excess] = split_exponential(x);
  return hn::IfThenElse(x < splat(0.0F), hn::MulAdd(scale, excess, scale - splat(1.0F)), x);
}

// The normal distribution beyond |x| times `deviations`, by Abramowitz and Stegun's 7.1.26. It is
// good to 1e-7 of the whole.
PLAIT_INLINE Floats normal_tail(Floats x, float deviations = 1) {
  const Floats one = splat(1.0F);
  const Floats t = one / hn::MulAdd(hn::Abs(x), splat(0.3275911F * 0.70710678F * deviations), one);
  const Floats series =
      polynomial(t, 1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F);
  return splat(0.5F) * t * series * exp_of_negative(x * x * splat(-0.5F * deviations * deviations));
}

PLAIT_INLINE Floats gelu(Floats x) {
  const Floats tail = normal_tail(x);
  return x * hn::IfThenElse(x < splat(0.0F), tail, splat(1.0F) - tail);
}

// Near zero the tail would lose the result's low digits, so there it is the Taylor series.
PLAIT_INLINE Floats erf(Floats x) {
  const Floats series =
      polynomial(x * x, -1.0F / 1320, 1.0F / 216, -1.0F / 42, 1.0F / 10, -1.0F / 3, 1.0F);
  const Floats far = hn::MulAdd(normal_tail(x, 1.41421356F), splat(-2.0F), splat(1.0F));
  return hn::IfThenElse(hn::Abs(x) < splat(0.5F), x * splat(1.12837917F) * series,
                        hn::CopySign(far, x));
}

PLAIT_INLINE Floats gelu_tanh(Floats x) {
  constexpr float kSlope = 1.59576912F;  // twice the root of 2 / pi
  return x * logistic(x * polynomial(x * x, kSlope * 0.044715F, kSlope));
}

// With x = m 2^n and m within a factor of root 2 from 1, ln m = 2 artanh((m - 1) / (m + 1)).
PLAIT_INLINE Floats log(Floats x) {
  constexpr int32_t kRootHalfBits = 0x3f3504f3;
  const Floats one = splat(1.0F);
  const auto subnormal = x < splat(0x1p-126F);
  const Ints bits = hn::BitCast(kInts, hn::IfThenElse(subnormal, x * splat(0x1p23F), x));
  const Ints exponent = hn::ShiftRight<23>(bits - splat(kRootHalfBits));
  const Floats m = hn::BitCast(kFloats, bits - hn::ShiftLeft<23>(exponent));
  const Floats n = to_float(exponent) - hn::IfThenElseZero(subnormal, splat(23.0F));
  const Floats s = (m - one) / (m + one);
  const Floats series = s * polynomial(s * s, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2.0F);
  const Floats y = hn::MulAdd(n, splat(kCoarseLn2), hn::MulAdd(n, splat(kFineLn2), series));
  const Floats below =
      hn::IfThenElse(x == splat(0.0F), splat(-kInfinity), splat(__builtin_nanf("")));
  return hn::IfThenElse(x > splat(0.0F), hn::IfThenElse(x < splat(kInfinity), y, x), below);
}

HWY_NOINLINE inline Floats sine_by_lane(Floats x, int quarter_turns) {
  float lanes[kLanes];
  store(x, lanes, Whole{});
  for (float& lane : lanes) lane = quarter_turns == 0 ? __builtin_sinf(lane) : __builtin_cosf(lane);
  return load(lanes);
}

// sin x, or with one quarter turn cos x. pi / 2 is taken off in three parts, whose multiples are
// exact up to a limit; beyond it the C library, which knows more digits of pi, does the work.
PLAIT_INLINE Floats sine(Floats x, int quarter_turns) {
  if (!hn::AllTrue(kFloats, hn::Abs(x) < splat(8192.0F))) return sine_by_lane(x, quarter_turns);
  const Floats shifted = hn::MulAdd(x, splat(0.63661977F), splat(kRoundingShift));
  const Floats n = shifted - splat(kRoundingShift);
  Floats r = hn::NegMulAdd(n, splat(0x1.92p0F), x);
  r = hn::NegMulAdd(n, splat(0x1.fb4p-12F), r);
  r = hn::NegMulAdd(n, splat(0x1.4442d2p-24F), r);
  const Floats odd =
      r * polynomial(r * r, 1.0F / 362880, -1.0F / 5040, 1.0F / 120, -1.0F / 6, 1.0F);
  const Floats even =
      polynomial(r * r, -1.0F / 3628800, 1.0F / 40320, -1.0F / 720, 1.0F / 24, -0.5F, 1.0F);
  const Ints quadrant = hn::BitCast(kInts, shifted) + splat(quarter_turns);
  const auto has = [&](int32_t bit) {
    return hn::RebindMask(kFloats, hn::TestBit(quadrant, splat(bit)));
  };
  const Floats y = hn::IfThenElse(has(1), even, odd);
  return hn::IfThenElse(has(2), hn::Neg(y), y);
}

}  // namespace
}  // namespace plait::cpu
