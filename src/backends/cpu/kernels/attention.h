// Rotary embedding, and a softmax in two halves, so that attention can divide its results and not
// its many weights.
#pragma once

#include "backends/cpu/kernels/rows.h"

namespace plait::cpu {
namespace {

inline void exponentiate_rows(float* scores, int64_t rows, int64_t length, float* tops,
                              float* sums) {
  for (int64_t row = 0; row < rows; ++row) {
    tops[row] = hn::GetLane(largest_in(scores + row * length, length));
  }
  for (int64_t row = 0; row < rows; ++row) {
    float* x = scores + row * length;
    const Floats largest = splat(tops[row] == -kInfinity ? 0 : tops[row]);
    const auto weigh = [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
      const Floats weight = exp_of_negative(load(x + i, extent) - largest);
      store(weight, x + i, extent);
      return weight;
    };
    const auto add = [](Floats a, Floats b) PLAIT_INLINE_LAMBDA { return a + b; };
    sums[row] = hn::GetLane(hn::SumOfLanes(kFloats, fold_row(length, splat(0.0F), add, weigh)));
  }
}

inline void scale_row(const float* input, float factor, float* output, int64_t length) {
  map_vectors(input, output, length,
              [&](Floats value) PLAIT_INLINE_LAMBDA { return value * splat(factor); });
}

inline void rotate(const RotaryArgs& args, const float* x, float* y) {
  const int64_t pairs = args.pairs;
  if (args.interleaved) {
    int64_t i = 0;
    for (; i + kLanes <= pairs; i += kLanes) {
      Floats first;
      Floats second;
      hn::LoadInterleaved2(kFloats, x + 2 * i, first, second);
      const Floats cosine = load(args.cosines + i);
      const Floats sine = load(args.sines + i);
      hn::StoreInterleaved2(first * cosine - second * sine, first * sine + second * cosine, kFloats,
                            y + 2 * i);
    }
    for (; i < pairs; ++i) {
      const float first = x[2 * i];
      const float second = x[2 * i + 1];
      y[2 * i] = first * args.cosines[i] - second * args.sines[i];
      y[2 * i + 1] = first * args.sines[i] + second * args.cosines[i];
    }
    return;
  }
  for_each_vector(0, pairs, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
    const Floats first = load(x + i, extent);
    const Floats second = load(x + pairs + i, extent);
    const Floats cosine = load(args.cosines + i, extent);
    const Floats sine = load(args.sines + i, extent);
    store(first * cosine - second * sine, y + i, extent);
    store(first * sine + second * cosine, y + pairs + i, extent);
  });
}

}  // namespace
}  // namespace plait::cpu
