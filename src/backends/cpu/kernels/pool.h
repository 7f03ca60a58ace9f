// Extremes and sums over windows, for pooling and for reductions.
#pragma once

#include "backends/cpu/kernels/numbers.h"

namespace plait::cpu {
namespace {

// Highway's reductions across lanes leave NaN open.
PLAIT_INLINE Floats unless_nan_in(Floats lanes, Floats extreme) {
  return hn::AllTrue(kFloats, hn::Eq(lanes, lanes)) ? extreme : splat(__builtin_nanf(""));
}
PLAIT_INLINE Ints unless_nan_in(Ints /*lanes*/, Ints extreme) { return extreme; }

template <class T>
struct Largest {
  static auto neutral() {
    if constexpr (kIsQuantized<T>) {
      return splat(INT32_MIN);
    } else {
      return splat(-__builtin_inff());
    }
  }
  static auto combine(VectorOf<T> so_far, VectorOf<T> next) { return larger(so_far, next); }
  static auto across(VectorOf<T> lanes) {
    return unless_nan_in(lanes, hn::MaxOfLanes(hn::DFromV<VectorOf<T>>(), lanes));
  }
};

template <class T>
struct Smallest {
  static auto neutral() {
    if constexpr (kIsQuantized<T>) {
      return splat(INT32_MAX);
    } else {
      return splat(__builtin_inff());
    }
  }
  static auto combine(VectorOf<T> so_far, VectorOf<T> next) { return smaller(so_far, next); }
  static auto across(VectorOf<T> lanes) {
    return unless_nan_in(lanes, hn::MinOfLanes(hn::DFromV<VectorOf<T>>(), lanes));
  }
};

template <class T>
struct Total {
  static auto neutral() { return splat(WordOf<T>{0}); }
  static auto combine(VectorOf<T> so_far, VectorOf<T> next) { return so_far + next; }
  static auto across(VectorOf<T> lanes) { return hn::SumOfLanes(hn::DFromV<VectorOf<T>>(), lanes); }
};

// A window, or part of one.
template <class T>
struct Patch {
  const T* origin;
  const int64_t* row_offsets;
  int64_t rows;
  int64_t columns;
};

// A float sum drifts as it grows, by a percent over a million terms. Longer ones are halved.
constexpr int64_t kLongestSum = 1024;

// One vector of channels.
template <class Rule, class T, class Extent>
PLAIT_INLINE auto combine_pixels(const PoolArgs& args, const Patch<T>& patch, Extent extent) {
  const Reader<T> read(args.input_zero_point);
  auto result = Rule::neutral();
  for (int64_t row = 0; row < patch.rows; ++row) {
    const T* pixels = patch.origin + patch.row_offsets[row];
    auto partial = Rule::neutral();
    for (int64_t column = 0; column < patch.columns; ++column) {
      partial = Rule::combine(partial, read(pixels + column * args.channels, extent));
    }
    result = Rule::combine(result, partial);
  }
  return result;
}

// With one channel, the lanes run along the rows instead.
struct AlongRows {};

template <class Rule, class T>
PLAIT_INLINE auto combine_pixels(const PoolArgs& args, const Patch<T>& patch, AlongRows /*lanes*/) {
  const Reader<T> read(args.input_zero_point);
  auto result = Rule::neutral();
  for (int64_t row = 0; row < patch.rows; ++row) {
    for_each_vector(0, patch.columns, [&](int64_t column, auto extent) PLAIT_INLINE_LAMBDA {
      const auto values = read(patch.origin + patch.row_offsets[row] + column, extent);
      result = Rule::combine(result, or_else(values, extent, Rule::neutral()));
    });
  }
  return Rule::across(result);
}

template <class Rule, class T, class Lanes>
HWY_NOINLINE Floats combine_halves(const PoolArgs& args, Patch<T> patch, Lanes lanes) {
  if (patch.rows * patch.columns <= kLongestSum) return combine_pixels<Rule>(args, patch, lanes);
  Patch<T> rest = patch;
  if (patch.rows > 1) {
    patch.rows /= 2;
    rest.rows -= patch.rows;
    rest.row_offsets += patch.rows;
  } else {
    patch.columns /= 2;
    rest.columns -= patch.columns;
    rest.origin += patch.columns * args.channels;
  }
  return Rule::combine(combine_halves<Rule>(args, patch, lanes),
                       combine_halves<Rule>(args, rest, lanes));
}

// Rounding can put the mean of equal values beside them, and a normalization would magnify that
// difference up to 1. So a mean that is suspiciously near the first value is held within their
// range.
template <class Lanes>
PLAIT_INLINE Floats within_range(Floats mean, const PoolArgs& args, const Patch<float>& patch,
                                 Lanes lanes) {
  if (patch.rows * patch.columns == 0) return mean;
  const Patch<float> corner{patch.origin, patch.row_offsets, 1, 1};
  const Floats gap = hn::Abs(mean - combine_pixels<Total<float>>(args, corner, lanes));
  const auto is_near = hn::And(gap > splat(0.0F), gap < hn::Abs(mean) * splat(0x1p-12F));
  if (hn::AllFalse(kFloats, is_near)) return mean;
  return clamp(mean, combine_pixels<Smallest<float>>(args, patch, lanes),
               combine_pixels<Largest<float>>(args, patch, lanes));
}

template <class Rule, class T>
void pool(const PoolArgs& shared) {
  const PoolArgs args = shared;
  const Writer write(args.limits);
  const Floats multiplier = splat(args.multiplier);
  const auto combined = [&](const T* window, auto lanes) PLAIT_INLINE_LAMBDA {
    const Patch<T> patch{window, args.row_offsets, args.rows, args.columns};
    if constexpr (hwy::IsSame<Rule, Total<float>>()) {
      const Floats sum = args.rows * args.columns > kLongestSum
                             ? combine_halves<Rule>(shared, patch, lanes)
                             : combine_pixels<Rule>(args, patch, lanes);
      return args.is_mean ? within_range(sum * multiplier, args, patch, lanes) : sum * multiplier;
    } else {
      return to_float(combine_pixels<Rule>(args, patch, lanes)) * multiplier;
    }
  };
  for (int64_t index = 0; index < args.windows; ++index) {
    const T* window = static_cast<const T*>(args.input) + index * args.window_stride;
    T* pixel = static_cast<T*>(args.output) + index * args.channels;
    if (args.channels == 1) {
      write(combined(window, AlongRows{}), pixel, Part{1});
      continue;
    }
    for_each_vector(args.first_channel, args.end_channel,
                    [&](int64_t channel, auto extent) PLAIT_INLINE_LAMBDA {
                      write(combined(window + channel, extent), pixel + channel, extent);
                    });
  }
}

}  // namespace
}  // namespace plait::cpu
