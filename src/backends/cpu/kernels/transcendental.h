// Exponentials, logarithms, sines and the functions made from them, to a few units in the last
// place. They are finite wherever the true result is, and NaN passes through.
#pragma once

#include "backends/cpu/kernels/numbers.h"

namespace plait::cpu {
namespace {

constexpr float kInfinity = __builtin_inff();
constexpr float kLog2E = 1.44269504F;
constexpr float kLn2 = 0.693147181F;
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

// With x = n ln 2 + r, e^x = 2^n (1 + excess). The excess is a Taylor series in r.
PLAIT_INLINE Floats excess_over_power(Floats x, Floats n) {
  const Floats r = hn::MulAdd(n, splat(-kFineLn2), hn::MulAdd(n, splat(-kCoarseLn2), x));
  return r * polynomial(r, 1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F);
}

// 2^n, for the whole number n that is nearest to a product. It is exactly zero at -127, and
// infinite at 128.
struct PowerOfTwo {
  Floats exponent;
  Floats value;
};

PLAIT_INLINE PowerOfTwo nearest_power(Floats x, float factor) {
  const Floats shifted = hn::MulAdd(x, splat(factor), splat(kRoundingShift + 127));
  return {shifted - splat(kRoundingShift + 127),
          hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kInts, shifted)))};
}

// 2^n is applied in two halves, so that overflow and underflow come about by themselves.
PLAIT_INLINE Floats exp(Floats x) {
  x = clamp(x, splat(-105.0F), splat(89.0F));
  const Floats shifted = hn::MulAdd(x, splat(kLog2E), splat(kRoundingShift));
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
  const auto [n, scale] = nearest_power(x, kLog2E);
  const Floats r = hn::MulAdd(n, splat(-kLn2), x);
  return hn::MulAdd(
      scale * r,
      polynomial(r, 0.00829031505F, 0.0418979302F, 0.166676357F, 0.499991506F, 0.999999702F),
      scale);
}

// r coth(r / 2), to 1e-8 for |r| up to ln 2 / 2. With that c, e^r = (c + r) / (c - r), which is
// cheaper than a polynomial for a function that has to divide anyway.
PLAIT_INLINE Floats even_part(Floats r) {
  return polynomial(r * r, -0.00276747859F, 0.166666316F, 2.0F);
}

// At these two, the power of two below is infinite and zero.
constexpr float kLeastLogit = -88.5F;
constexpr float kMostLogit = 88.0F;

// With -x = n ln 2 - r.
PLAIT_INLINE Floats logistic_within_bounds(Floats x) {
  const auto [n, scale] = nearest_power(x, -kLog2E);
  const Floats r = hn::MulAdd(n, splat(kLn2), x);
  const Floats c = even_part(r);
  return (c + r) / hn::MulAdd(scale, c - r, c + r);
}

PLAIT_INLINE Floats logistic(Floats x) {
  return logistic_within_bounds(clamp(x, splat(kLeastLogit), splat(kMostLogit)));
}

// x times a logistic, which need not be NaN where x is. So the logit is bounded by its bits, on
// units that the multiplications leave idle: as signed integers positive floats keep their order,
// and as unsigned ones negative floats grow with their size.
PLAIT_INLINE Floats gated(Floats x, Floats logit) {
  const auto bounded = [](auto tag, Floats value, float bound) PLAIT_INLINE_LAMBDA {
    return hn::BitCast(kFloats, hn::Min(hn::BitCast(tag, value), hn::BitCast(tag, splat(bound))));
  };
  const hn::RebindToUnsigned<decltype(kInts)> words;
  return x * logistic_within_bounds(bounded(words, bounded(kInts, logit, kMostLogit), kLeastLogit));
}

// With 2 |x| = n ln 2 + r. Near zero, where 2^n is 1, nothing cancels.
PLAIT_INLINE Floats tanh(Floats x) {
  const Floats size = at_most(hn::Abs(x + x), splat(20.0F));
  const auto [n, scale] = nearest_power(size, kLog2E);
  const Floats r = hn::MulAdd(n, splat(-kLn2), size);
  const Floats c = even_part(r);
  const Floats less = scale - splat(1.0F);
  const Floats more = scale + splat(1.0F);
  return hn::CopySignToAbs(hn::MulAdd(less, c, more * r) / hn::MulAdd(more, c, less * r), x);
}

PLAIT_INLINE Floats elu(Floats x) {
  const Floats negative = clamp(x, splat(-88.0F), splat(0.0F));
  const auto [n, scale] = nearest_power(negative, kLog2E);
  const Floats less_one = hn::MulAdd(scale, excess_over_power(negative, n), scale - splat(1.0F));
  return hn::IfThenElse(x < splat(0.0F), less_one, x);
}

// The normal distribution beyond |x|, as 1 / (2 (1 + e)^16). The form is Abramowitz and Stegun's
// 7.1.28, and e is the polynomial of least error in |x| times the tail, 1e-7. It has no negative
// coefficient, so a huge x overflows into a tail of zero.
PLAIT_INLINE Floats normal_tail(Floats x) {
  const Floats square = x * x;
  const Floats odd =
      polynomial(square, 6.1683302e-7F, 6.65112507e-5F, 0.00329759726F, 0.0498679624F);
  Floats e =
      hn::MulAdd(polynomial(square, 1.09127175e-5F, 0.0211346562F), square, hn::Abs(x) * odd);
  // The 1 is kept out of the first squarings, which would magnify its rounding most.
  e = hn::MulAdd(e, e, e + e);
  const Floats fourth = hn::MulAdd(e, e, e + e) + splat(1.0F);
  const Floats eighth = fourth * fourth;
  return splat(0.5F) / (eighth * eighth);
}

PLAIT_INLINE Floats gelu(Floats x) {
  return x * hn::Abs(hn::IfThenElseZero(x > splat(0.0F), splat(1.0F)) - normal_tail(x));
}

// Near zero the tail would lose the result's low digits, so there it is the Taylor series.
PLAIT_INLINE Floats erf(Floats x) {
  const Floats series =
      polynomial(x * x, -1.0F / 1320, 1.0F / 216, -1.0F / 42, 1.0F / 10, -1.0F / 3, 1.0F);
  const Floats far = hn::MulAdd(normal_tail(x * splat(1.41421356F)), splat(-2.0F), splat(1.0F));
  return hn::IfThenElse(hn::Abs(x) < splat(0.5F), x * splat(1.12837917F) * series,
                        hn::CopySign(far, x));
}

PLAIT_INLINE Floats gelu_tanh(Floats x) {
  constexpr float kSlope = 1.59576912F;  // twice the root of 2 / pi
  return gated(x, x * polynomial(x * x, kSlope * 0.044715F, kSlope));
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
