// The fixed-point arithmetic by which TensorFlow Lite defines its integer recurrent layers.
// Every rounding is part of that definition, since an error in a state feeds back.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace plait::fixed {

// The argument of a gate has this many of its 15 bits before the binary point.
inline constexpr int kGateIntegerBits = 3;
// The nearest to 1 that a fraction of 15 bits gets.
inline constexpr int32_t kOne = INT16_MAX;

template <class T>
constexpr T saturate(int64_t value) {
  using Limits = std::numeric_limits<T>;
  return static_cast<T>(std::clamp<int64_t>(value, Limits::min(), Limits::max()));
}

// Divides by a power of two, rounding halves away from zero.
constexpr int64_t shift_down(int64_t value, int bits) {
  const int64_t half = int64_t{1} << bits >> 1;
  return (value + half - (value < 0 && bits > 0 ? 1 : 0)) >> bits;
}

// Multiplication by a real number, held as a fraction of 31 bits and a power of two.
class Factor {
 public:
  Factor() = default;
  explicit Factor(double real);
  // For a positive `value`.
  static Factor inverse_root(int32_t value);

  int64_t operator()(int32_t value) const {
    const int64_t raised = up_ == 0 ? value : saturate<int32_t>(int64_t{value} << up_);
    return shift_down((raised * fraction_ + (1 << 30)) >> 31, down_);
  }

 private:
  int32_t fraction_ = 0;
  int up_ = 0;
  int down_ = 0;
};

// Both give a fraction of 15 bits. The logistic function takes a gate's argument.
int16_t logistic(int32_t x);
int16_t tanh(int32_t x, int integer_bits);

}  // namespace plait::fixed
