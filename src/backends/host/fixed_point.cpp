#include "backends/host/fixed_point.h"

#include <cmath>

namespace plait::fixed {
namespace {

// The nearest to a positive number: count half steps, then round those up.
constexpr int32_t constant(double real, int integer_bits = 0) {
  return (static_cast<int32_t>(real * (1 << (16 - integer_bits))) + 1) / 2;
}

// The integer bits of the factors add up.
int32_t times(int32_t a, int32_t b) { return saturate<int16_t>((a * b + (1 << 14)) >> 15); }

int32_t halved(int32_t value, int bits) { return static_cast<int32_t>(shift_down(value, bits)); }

// For a fraction in [-1/4, 0): four terms of the Taylor series around -1/8.
int32_t exp_near_zero(int32_t fraction) {
  constexpr int32_t kAtCentre = constant(0.8824969026);
  const int32_t x = fraction + constant(0.125);
  const int32_t square = times(x, x);
  const int32_t higher = halved(times(square, square), 2) + times(square, x);
  const int32_t series = x + halved(times(higher, constant(1.0 / 3)) + square, 1);
  return saturate<int16_t>(kAtCentre + times(kAtCentre, series));
}

// e^-x for a positive x. Each bit of its whole quarters contributes a factor.
int32_t exp_of_minus(int32_t x, int integer_bits) {
  constexpr int32_t kFactors[] = {constant(0.7788007831), constant(0.6065306597),
                                  constant(0.3678794412), constant(0.1353352832),
                                  constant(0.0183156389), constant(0.0003354626)};
  const int quarter_bits = 13 - integer_bits;
  int32_t quarters = (x - 1) >> quarter_bits;
  int32_t result = exp_near_zero(((quarters << quarter_bits) - x) * (1 << integer_bits));
  for (const int32_t factor : kFactors) {
    if ((quarters & 1) != 0) result = times(result, factor);
    quarters >>= 1;
  }
  return quarters == 0 ? result : 0;
}

// 2 / (1 + fraction), with two integer bits, by three rounds of Newton's method.
int32_t two_over_one_plus(int32_t fraction) {
  const int32_t divisor = (fraction + kOne + 1) / 2;
  int32_t x = constant(48.0 / 17, 2) + times(divisor, -constant(32.0 / 17, 2));
  for (int round = 0; round < 3; ++round) x += 4 * times(x, constant(1, 2) - times(divisor, x));
  return x;
}

}  // namespace

Factor::Factor(double real) {
  if (!(real >= 0x1p-32)) return;
  int exponent = 0;
  double fraction = std::round(std::frexp(std::min(real, 0x1p29), &exponent) * 0x1p31);
  if (fraction == 0x1p31) {
    fraction /= 2;
    ++exponent;
  }
  fraction_ = static_cast<int32_t>(fraction);
  up_ = std::max(exponent, 0);
  down_ = std::max(-exponent, 0);
}

// The definition leaves this fraction three bits of headroom, which decides where results round.
Factor Factor::inverse_root(int32_t value) {
  Factor factor;
  for (int32_t rest = value >> 7; rest > 0; rest >>= 2) ++factor.down_;
  const double fraction = std::ldexp(1 / std::sqrt(value), 31 + factor.down_);
  factor.fraction_ = saturate<int32_t>(std::llround(fraction));
  return factor;
}

int16_t logistic(int32_t x) {
  if (x == 0) return constant(0.5);
  const int32_t doubled = two_over_one_plus(exp_of_minus(std::abs(x), kGateIntegerBits));
  const int32_t upper = std::min(2 * doubled, kOne);
  return static_cast<int16_t>(x > 0 ? upper : kOne - upper);
}

int16_t tanh(int32_t x, int integer_bits) {
  if (x == 0) return 0;
  const int32_t plus_one = two_over_one_plus(exp_of_minus(std::abs(x), integer_bits + 1));
  const int32_t upper = std::min(4 * (plus_one - constant(1, 2)), kOne);
  return static_cast<int16_t>(x > 0 ? upper : -upper);
}

}  // namespace plait::fixed
