// The two passes of dynamic quantization.
#pragma once

#include "backends/cpu/kernels/epilogue.h"

namespace plait::cpu {
namespace {

constexpr int kQuantizerVectors = 4;
constexpr int kQuantizerStep = kQuantizerVectors * kLanes;

inline void widen_range(const float* input, int64_t count, Range& range) {
  Floats least[kQuantizerVectors];
  Floats most[kQuantizerVectors];
  PLAIT_UNROLL for (int v = 0; v < kQuantizerVectors; ++v) {
    least[v] = splat(range.least);
    most[v] = splat(range.most);
  }
  const auto take = [&](int v, Floats value) PLAIT_INLINE_LAMBDA {  // NaN loses as first operand
    least[v] = hn::Min(value, least[v]);
    most[v] = hn::Max(value, most[v]);
  };
  int64_t i = 0;
  for (; i + kQuantizerStep <= count; i += kQuantizerStep) {
    PLAIT_UNROLL for (int v = 0; v < kQuantizerVectors; ++v) take(v, load(input + i + v * kLanes));
  }
  for_each_vector(i, count, [&](int64_t at, auto extent) PLAIT_INLINE_LAMBDA {
    take(0, load(input + at, extent));
  });
  PLAIT_UNROLL for (int v = 1; v < kQuantizerVectors; ++v) {
    take(0, least[v]);
    take(0, most[v]);
  }
  range = {hn::GetLane(hn::MinOfLanes(kFloats, least[0])),
           hn::GetLane(hn::MaxOfLanes(kFloats, most[0]))};
}

inline void quantize(const float* input, int8_t* output, int64_t count, float scale,
                     const Limits& limits) {
  const Writer write(limits);
  const Floats unit = splat(scale);
  int64_t i = 0;
  for (; i + kQuantizerStep <= count; i += kQuantizerStep) {
    Floats steps[kQuantizerVectors];
    PLAIT_UNROLL for (int v = 0; v < kQuantizerVectors; ++v) {
      steps[v] = load(input + i + v * kLanes) / unit;
    }
    write_run(write, steps, output + i, Part{kLanes});
  }
  for_each_vector(i, count, [&](int64_t at, auto extent) PLAIT_INLINE_LAMBDA {
    write(load(input + at, extent) / unit, output + at, extent);
  });
}

}  // namespace
}  // namespace plait::cpu
