// The kinds of number that kernels are written over: float32, and quantized int8 and int16.
#pragma once

#include "backends/cpu/kernels/simd.h"

namespace plait::cpu {
namespace {

// Adding this leaves a small float rounded half to even, with the integer in its low bits.
constexpr float kRoundingShift = 0x1.8p23F;
constexpr int32_t kRoundingShiftBits = 0x4b400000;

PLAIT_INLINE Floats round_to_even(Floats value) {
  return (value + splat(kRoundingShift)) - splat(kRoundingShift);
}

// Reads elements of type T as the numbers that arithmetic works on.
template <class T>
struct Reader {
  using Word = int32_t;
  using Vector = Ints;

  explicit Reader(int32_t zero_point) : zero(splat(zero_point)) {}
  template <class Extent>
  PLAIT_INLINE Ints operator()(const T* from, Extent extent) const {
    return load(from, extent) - zero;
  }
  PLAIT_INLINE Ints repeated(const T* from) const { return splat(int32_t{*from}) - zero; }

  Ints zero;
};

template <>
struct Reader<float> {
  using Word = float;
  using Vector = Floats;

  explicit Reader(int32_t /*zero_point*/) {}
  template <class Extent>
  PLAIT_INLINE Floats operator()(const float* from, Extent extent) const {
    return load(from, extent);
  }
  PLAIT_INLINE static Floats repeated(const float* from) { return splat(*from); }
};

template <class T>
using WordOf = typename Reader<T>::Word;
template <class T>
using VectorOf = typename Reader<T>::Vector;
template <class T>
constexpr bool kIsQuantized = sizeof(T) < 4;

PLAIT_INLINE Floats to_float(Floats value) { return value; }

// Limits a result and stores it: a float as it is, quantized steps rounded and with a zero point.
class Writer {
 public:
  explicit Writer(const Limits& limits)
      : low_(splat(limits.low)),
        high_(splat(limits.high)),
        offset_(splat(limits.zero_point - kRoundingShiftBits)) {}

  PLAIT_INLINE Floats limit(Floats value) const { return clamp(value, low_, high_); }
  // NaN gives the lower bound.
  PLAIT_INLINE Floats limit_steps(Floats steps) const {
    return hn::Min(hn::Max(steps, low_), high_);
  }

  template <class Extent>
  PLAIT_INLINE void operator()(Floats value, float* to, Extent extent) const {
    store(limit(value), to, extent);
  }
  template <class T, class Extent>
  PLAIT_INLINE void operator()(Floats steps, T* to, Extent extent) const {
    store(hn::BitCast(kInts, limit_steps(steps) + splat(kRoundingShift)) + offset_, to, extent);
  }

 private:
  Floats low_;
  Floats high_;
  Ints offset_;
};

}  // namespace
}  // namespace plait::cpu
