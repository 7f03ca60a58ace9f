// The two halves of a bilinear resize. Neither fuses its multiply and add: see graph's Resize.
#pragma once

#include "backends/cpu/kernels/numbers.h"

namespace plait::cpu {
namespace {

template <class T>
PLAIT_INLINE Floats blend(Floats a, Floats b, Floats weight) {
  const Floats usual = a + (b - a) * weight;
  if (kIsQuantized<T> || HWY_LIKELY(hn::AllTrue(kFloats, is_finite(b - a)))) return usual;
  return hn::IfThenElse(is_finite(b - a), usual, a * (splat(1.0F) - weight) + b * weight);
}

template <class T>
void blend_columns(const ResizeArgs& args, const void* row, float* blended) {
  const Reader<T> read(args.input_zero_point);
  const int64_t channels = args.channels;
  for (int64_t x = 0; x < args.width; ++x, blended += channels) {
    const T* low = static_cast<const T*>(row) + args.columns[x].low * channels;
    const T* high = static_cast<const T*>(row) + args.columns[x].high * channels;
    const Floats weight = splat(args.columns[x].weight);
    for_each_vector(0, channels, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
      store(blend<T>(to_float(read(low + i, extent)), to_float(read(high + i, extent)), weight),
            blended + i, extent);
    });
  }
}

template <class T>
void blend_rows(const ResizeArgs& args, const float* top, const float* bottom, float weight,
                void* row) {
  const Writer write(args.limits);
  const Floats multiplier = splat(args.multiplier);
  for_each_vector(0, args.width * args.channels, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
    const Floats value = blend<T>(load(top + i, extent), load(bottom + i, extent), splat(weight));
    write(kIsQuantized<T> ? value * multiplier : value, static_cast<T*>(row) + i, extent);
  });
}

}  // namespace
}  // namespace plait::cpu
