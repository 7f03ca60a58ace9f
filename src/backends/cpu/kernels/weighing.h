// One pass of a separable filter with any number of taps.
#pragma once

#include "backends/cpu/kernels/sampling_table.h"
#include "backends/cpu/kernels/simd.h"

namespace plait::cpu {
namespace {

// Notes whether all that it is shown is finite.
class FiniteWatch {
 public:
  PLAIT_INLINE Floats operator()(Floats value) {
    nans_ = hn::Or(nans_, value * splat(0.0F));
    return value;
  }
  PLAIT_INLINE bool all_were() const { return hn::AllTrue(kFloats, is_finite(nans_)); }

 private:
  Floats nans_ = splat(0.0F);
};

template <int Vectors, class Extent>
PLAIT_INLINE void weigh_vectors(const Tap* tap, const Tap* end, const float* input, float* output,
                                Extent extent, FiniteWatch& watch) {
  Floats sums[Vectors];
  PLAIT_UNROLL for (Floats& sum : sums) sum = splat(0.0F);
  for (; tap != end; ++tap) {
    PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
      sums[v] =
          hn::MulAdd(load(input + tap->offset + v * kLanes, extent), splat(tap->weight), sums[v]);
    }
  }
  PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) store(watch(sums[v]), output + v * kLanes, extent);
}

// A picture's pixel is one vector at most, so a loop over its taps would cost more than they do.
inline bool weigh_pixels(const WeighArgs& args, const float* input, float* output) {
  constexpr int kUsualTaps = 4;
  const Part part{static_cast<int>(args.length)};
  const Tap* const taps = args.taps;
  const int64_t* const firsts = args.firsts;
  FiniteWatch watch;
  for (int64_t i = 0, results = args.results; i < results; ++i, output += part.count) {
    const Tap* const first = taps + firsts[i];
    if (firsts[i + 1] - firsts[i] != kUsualTaps) {
      weigh_vectors<1>(first, taps + firsts[i + 1], input, output, part, watch);
      continue;
    }
    Floats sum = splat(0.0F);
    PLAIT_UNROLL for (int t = 0; t < kUsualTaps; ++t) {
      sum = hn::MulAdd(load(input + first[t].offset, part), splat(first[t].weight), sum);
    }
    store(watch(sum), output, part);
  }
  return watch.all_were();
}

inline bool weigh(const WeighArgs& args, const float* input, float* output) {
  constexpr int kAbreast = 4;
  if (args.length <= kLanes) return weigh_pixels(args, input, output);
  const int64_t length = args.length;
  FiniteWatch watch;
  for (int64_t result = 0; result < args.results; ++result, output += length) {
    const Tap* const first = args.taps + args.firsts[result];
    const Tap* const end = args.taps + args.firsts[result + 1];
    int64_t i = 0;
    for (; i + kAbreast * kLanes <= length; i += kAbreast * kLanes) {
      weigh_vectors<kAbreast>(first, end, input + i, output + i, Whole{}, watch);
    }
    for_each_vector(i, length, [&](int64_t at, auto extent) PLAIT_INLINE_LAMBDA {
      weigh_vectors<1>(first, end, input + at, output + at, extent, watch);
    });
  }
  return watch.all_were();
}

}  // namespace
}  // namespace plait::cpu
