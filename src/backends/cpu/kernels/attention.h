// A softmax in two halves, so that attention can divide its results and not its many weights.
#pragma once

#include "backends/cpu/kernels/rows.h"

namespace plait::cpu {
namespace {

// `sums` first holds each row's largest score.
inline void exponentiate_rows(float* scores, int64_t rows, int64_t length, float beta,
                              float* sums) {
  for (int64_t row = 0; row < rows; ++row) {
    const float* x = scores + row * length;
    const Floats largest = fold_row(
        length, splat(-kInfinity),
        [](Floats a, Floats b) PLAIT_INLINE_LAMBDA { return hn::Max(a, b); },
        [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA { return load(x + i, extent); });
    sums[row] = hn::GetLane(hn::MaxOfLanes(kFloats, largest));
  }
  for (int64_t row = 0; row < rows; ++row) {
    float* x = scores + row * length;
    const Floats largest = splat(sums[row]);
    const auto weigh = [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
      const Floats weight = exp_of_negative((load(x + i, extent) - largest) * splat(beta));
      store(weight, x + i, extent);
      return weight;
    };
    const auto add = [](Floats a, Floats b) PLAIT_INLINE_LAMBDA { return a + b; };
    sums[row] = hn::GetLane(hn::SumOfLanes(kFloats, fold_row(length, splat(0.0F), add, weigh)));
  }
}

inline void divide_rows(float* values, int64_t rows, int64_t length, int64_t stride,
                        const float* divisors) {
  for (int64_t row = 0; row < rows; ++row, values += stride) {
    const Floats reciprocal = splat(1 / divisors[row]);
    for_each_vector(0, length, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
      store(load(values + i, extent) * reciprocal, values + i, extent);
    });
  }
}

}  // namespace
}  // namespace plait::cpu
