// The exponential and the functions made from it, to a few units in the last place.
// They stay finite at any magnitude, and NaN passes through.
#pragma once

#include "backends/cpu/kernels/numbers.h"

namespace plait::cpu {
namespace {

// e^x = scale * (1 + excess), kept apart so that e^x - 1 loses nothing near zero.
struct Exponential {
  Floats scale;
  Floats excess;
};

// For x <= 0. With x = n ln 2 + r, the scale is 2^n and the excess is a Taylor series in r.
// The lower bound on x makes n = -127, whose scale is exactly zero.
PLAIT_INLINE Exponential split_exponential(Floats x) {
  x = clamp(x, splat(-88.0F), splat(0.0F));
  const Floats shifted = hn::MulAdd(x, splat(1.44269504F), splat(kRoundingShift + 127));
  const Floats n = shifted - splat(kRoundingShift + 127);
  const Floats coarse = hn::MulAdd(n, splat(-0.693359375F), x);  // exact: ln 2 in few bits
  const Floats r = hn::MulAdd(n, splat(2.12194440e-4F), coarse);

  constexpr float kInverseFactorials[] = {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F};
  Floats series = splat(1.0F / 5040);
  PLAIT_UNROLL for (const float term : kInverseFactorials) series =
      hn::MulAdd(series, r, splat(term));
  return {hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kInts, shifted))), series * r};
}

PLAIT_INLINE Floats exp_of_negative(Floats x) {
  const auto [scale, excess] = split_exponential(x);
  return hn::MulAdd(scale, excess, scale);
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

}  // namespace
}  // namespace plait::cpu
