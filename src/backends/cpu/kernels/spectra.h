// The real Fourier transform, and the magnitude of complex numbers.
//
// Each lane transforms a row of its own, so that no butterfly needs a shuffle. A row's even and odd
// samples are taken as one complex sequence of half the length, whose spectrum is then untangled.
#pragma once

#include "backends/cpu/kernels/numbers.h"

namespace plait::cpu {
namespace {

struct Complexes {
  Floats real;
  Floats imaginary;

  // Working memory holds a vector of real parts and then one of imaginary parts, for each index.
  PLAIT_INLINE static Complexes at(const float* work, int64_t index) {
    return {load(work + 2 * index * kLanes), load(work + (2 * index + 1) * kLanes)};
  }
  PLAIT_INLINE void put(float* work, int64_t index) const {
    store(real, work + 2 * index * kLanes, Whole{});
    store(imaginary, work + (2 * index + 1) * kLanes, Whole{});
  }

  PLAIT_INLINE Complexes operator+(Complexes z) const {
    return {real + z.real, imaginary + z.imaginary};
  }
  PLAIT_INLINE Complexes operator-(Complexes z) const {
    return {real - z.real, imaginary - z.imaginary};
  }
  PLAIT_INLINE Complexes turned(const FftArgs& args, int64_t k) const {
    const Floats cosine = splat(args.cosines[k]);
    const Floats sine = splat(args.sines[k]);
    return {hn::NegMulAdd(imaginary, sine, real * cosine),
            hn::MulAdd(real, sine, imaginary * cosine)};
  }
};

inline void gather_samples(const FftArgs& args) {
  __builtin_memset(args.work, 0, 2 * args.half * kLanes * sizeof(float));
  for (int64_t i = 0; i < args.samples; ++i) {
    float* lanes = args.work + (2 * int64_t{args.reversed[i >> 1]} + (i & 1)) * kLanes;
    for (int64_t row = 0; row < args.rows; ++row)
      lanes[row] = args.input[row * args.input_stride + i];
  }
}

inline void butterflies(const FftArgs& args) {
  for (int64_t span = 1, step = args.half; span < args.half; span *= 2, step /= 2) {
    for (int64_t first = 0; first < args.half; first += 2 * span) {
      for (int64_t k = 0; k < span; ++k) {
        const Complexes even = Complexes::at(args.work, first + k);
        const Complexes odd = Complexes::at(args.work, first + span + k).turned(args, k * step);
        (even + odd).put(args.work, first + k);
        (even - odd).put(args.work, first + span + k);
      }
    }
  }
}

inline void untangle(const FftArgs& args, float* spectrum) {
  const Floats half = splat(0.5F);
  // The first element holds the sums of the samples, so this is NaN unless all of them are finite.
  const Complexes sums = Complexes::at(args.work, 0);
  const Floats zero = (sums.real - sums.real) + (sums.imaginary - sums.imaginary);
  for (int64_t k = 0; k <= args.half; ++k) {
    const Complexes z = Complexes::at(args.work, k & (args.half - 1));
    const Complexes mirror = Complexes::at(args.work, (args.half - k) & (args.half - 1));
    const Complexes even{(z.real + mirror.real) * half, (z.imaginary - mirror.imaginary) * half};
    const Complexes odd{(z.imaginary + mirror.imaginary) * half, (mirror.real - z.real) * half};
    (even + odd.turned(args, k) + Complexes{zero, zero}).put(spectrum, k);
  }
}

inline void real_fft(const FftArgs& shared) {
  const FftArgs args = shared;
  float* spectrum = args.work + 2 * args.half * kLanes;
  gather_samples(args);
  butterflies(args);
  untangle(args, spectrum);
  const int64_t floats = 2 * (args.half + 1);
  for (int64_t row = 0; row < args.rows; ++row) {
    for (int64_t i = 0; i < floats; ++i) args.output[row * floats + i] = spectrum[i * kLanes + row];
  }
}

// By the ratio of the parts, whose squares themselves might overflow or vanish.
PLAIT_INLINE Floats magnitudes_at(const float* pairs) {
  Floats a;
  Floats b;
  hn::LoadInterleaved2(kFloats, pairs, a, b);
  a = hn::Abs(a);
  b = hn::Abs(b);
  const Floats larger = hn::IfThenElse(a < b, b, a);
  const Floats ratio = hn::IfThenElse(a == b, splat(1.0F), hn::IfThenElse(a < b, a, b) / larger);
  return larger * hn::Sqrt(hn::MulAdd(ratio, ratio, splat(1.0F)));
}

inline void magnitude(const void* input, void* output, int64_t count) {
  const auto* pairs = static_cast<const float*>(input);
  auto* y = static_cast<float*>(output);
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) store(magnitudes_at(pairs + 2 * i), y + i, Whole{});
  if (i == count) return;
  float tail[2 * kLanes] = {};
  __builtin_memcpy(tail, pairs + 2 * i, 2 * (count - i) * sizeof(float));
  store(magnitudes_at(tail), y + i, Part{static_cast<int>(count - i)});
}

}  // namespace
}  // namespace plait::cpu
