// Extremes and sums over windows, for pooling and for reductions.
#pragma once

#include "backends/cpu/kernels/numbers.h"

namespace plait::cpu {
namespace {

// Highway's reductions across lanes leave NaN open, and the portable ones never give an infinity
// that is the neutral value.
PLAIT_INLINE Floats mended(Floats extreme, Floats lanes, Floats neutral) {
  if (!hn::AllTrue(kFloats, hn::Eq(lanes, lanes))) return splat(__builtin_nanf(""));
  return hn::AllTrue(kFloats, hn::Eq(lanes, neutral)) ? neutral : extreme;
}
PLAIT_INLINE Ints mended(Ints extreme, Ints /*lanes*/, Ints /*neutral*/) { return extreme; }

// A Rule folds terms, which by default are the values themselves.
struct PlainTerms {
  static auto term(auto value) { return value; }
};

template <class T>
struct Largest : PlainTerms {
  static auto neutral() {
    if constexpr (kIsQuantized<T>) {
      return splat(INT32_MIN);
    } else {
      return splat(-__builtin_inff());
    }
  }
  static auto combine(VectorOf<T> so_far, VectorOf<T> next) { return larger(so_far, next); }
  static auto across(VectorOf<T> lanes) {
    return mended(hn::MaxOfLanes(hn::DFromV<VectorOf<T>>(), lanes), lanes, neutral());
  }
};

template <class T>
struct Smallest : PlainTerms {
  static auto neutral() {
    if constexpr (kIsQuantized<T>) {
      return splat(INT32_MAX);
    } else {
      return splat(__builtin_inff());
    }
  }
  static auto combine(VectorOf<T> so_far, VectorOf<T> next) { return smaller(so_far, next); }
  static auto across(VectorOf<T> lanes) {
    return mended(hn::MinOfLanes(hn::DFromV<VectorOf<T>>(), lanes), lanes, neutral());
  }
};

template <class T>
struct Total : PlainTerms {
  static auto neutral() { return splat(WordOf<T>{0}); }
  static auto combine(VectorOf<T> so_far, VectorOf<T> next) { return so_far + next; }
  static auto across(VectorOf<T> lanes) { return hn::SumOfLanes(hn::DFromV<VectorOf<T>>(), lanes); }
};

// A float sum that cannot overflow.
struct SmallTotal : Total<float> {
  static constexpr float kScale = 0x1p-32F;
  static Floats term(Floats value) { return value * splat(kScale); }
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
      partial = Rule::combine(partial, Rule::term(read(pixels + column * args.channels, extent)));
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
      const auto values = Rule::term(read(patch.origin + patch.row_offsets[row] + column, extent));
      result = Rule::combine(result, or_else(values, extent, Rule::neutral()));
    });
  }
  return Rule::across(result);
}

// Takes the second half off a patch.
template <class T>
Patch<T> split_off_half(const PoolArgs& args, Patch<T>& patch) {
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
  return rest;
}

template <class Rule, class T, class Lanes>
HWY_NOINLINE Floats combine_halves(const PoolArgs& args, Patch<T> patch, Lanes lanes) {
  if (patch.rows * patch.columns <= kLongestSum) return combine_pixels<Rule>(args, patch, lanes);
  const Patch<T> rest = split_off_half(args, patch);
  return Rule::combine(combine_halves<Rule>(args, patch, lanes),
                       combine_halves<Rule>(args, rest, lanes));
}

// Over a wide window, one vector of channels at a time would be one long chain of latencies, and
// would fetch each cache line several times. So this many channels go through it together.
constexpr int64_t kChannelsAbreast = 256;
constexpr int64_t kWideWindow = 16;  // columns

template <class Rule, int Pixels, class Extent>
PLAIT_INLINE Floats combine_in_pairs(const float* first, int64_t stride, Extent extent) {
  if constexpr (Pixels == 1) {
    return load(first, extent);
  } else {
    return Rule::combine(
        combine_in_pairs<Rule, Pixels / 2>(first, stride, extent),
        combine_in_pairs<Rule, Pixels / 2>(first + Pixels / 2 * stride, stride, extent));
  }
}

template <class Rule, int Pixels>
PLAIT_INLINE void take_up_pixels(const float* first, int64_t stride, int64_t channels,
                                 float* totals) {
  for_each_vector(0, channels, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
    const Floats part = combine_in_pairs<Rule, Pixels>(first + i, stride, extent);
    store(Rule::combine(load(totals + i), part), totals + i, Whole{});
  });
}

// Reads the patch in the order of memory. `totals` has room for kChannelsAbreast.
template <class Rule>
HWY_NOINLINE void combine_abreast(const PoolArgs& args, Patch<float> patch, int64_t channels,
                                  float* totals) {
  constexpr int kPixels = 8;
  const int64_t stride = args.channels;
  if (patch.rows * patch.columns > kLongestSum / 4) {
    alignas(Floats) float others[kChannelsAbreast];
    combine_abreast<Rule>(args, split_off_half(args, patch), channels, others);
    combine_abreast<Rule>(args, patch, channels, totals);
    return take_up_pixels<Rule, 1>(others, 0, channels, totals);
  }
  for (int64_t i = 0; i < channels; i += kLanes) store(Rule::neutral(), totals + i, Whole{});
  for (int64_t row = 0; row < patch.rows; ++row) {
    const float* pixel = patch.origin + patch.row_offsets[row];
    int64_t left = patch.columns;
    for (; left >= kPixels; left -= kPixels, pixel += kPixels * stride) {
      take_up_pixels<Rule, kPixels>(pixel, stride, channels, totals);
    }
    for (; left > 0; --left, pixel += stride) take_up_pixels<Rule, 1>(pixel, 0, channels, totals);
  }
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

// A sum can overflow where the mean does not. The lanes that did are summed again, scaled down.
template <class Lanes>
HWY_NOINLINE Floats mean_of_huge_values(Floats mean, const PoolArgs& args, Patch<float> patch,
                                        Lanes lanes) {
  const Floats small = combine_halves<SmallTotal>(args, patch, lanes) * splat(args.multiplier);
  const Floats largest = splat(__FLT_MAX__);
  const Floats again = clamp(small / splat(SmallTotal::kScale), hn::Neg(largest), largest);
  return hn::IfThenElse(is_finite(mean), mean, hn::IfThenElse(is_finite(small), again, small));
}

// From a window's combined terms to its result.
template <class Rule, class T, class Lanes>
PLAIT_INLINE Floats finish_window(Floats combined, const PoolArgs& args, const Patch<T>& patch,
                                  Lanes lanes) {
  Floats result = combined * splat(args.multiplier);
  if constexpr (hwy::IsSame<Rule, Total<float>>()) {
    if (HWY_UNLIKELY(!hn::AllTrue(kFloats, is_finite(result))) && args.multiplier < 1) {
      result = mean_of_huge_values(result, args, patch, lanes);
    }
    if (args.is_mean) result = within_range(result, args, patch, lanes);
  }
  return result;
}

template <class Rule>
HWY_NOINLINE void pool_wide_windows(const PoolArgs& args) {
  const Writer write(args.limits);
  alignas(Floats) float totals[kChannelsAbreast];
  for (int64_t index = 0; index < args.windows; ++index) {
    for (int64_t first = args.first_channel; first < args.end_channel; first += kChannelsAbreast) {
      const int64_t channels = lesser(args.end_channel - first, kChannelsAbreast);
      Patch<float> patch{static_cast<const float*>(args.input) + index * args.window_stride + first,
                         args.row_offsets, args.rows, args.columns};
      float* const pixel = static_cast<float*>(args.output) + index * args.channels + first;
      combine_abreast<Rule>(args, patch, channels, totals);
      for (int64_t i = 0; i < channels; i += kLanes, patch.origin += kLanes) {
        const Part part{static_cast<int>(lesser(channels - i, kLanes))};
        write(finish_window<Rule>(load(totals + i), args, patch, part), pixel + i, part);
      }
    }
  }
}

template <class Rule, class T>
void pool(const PoolArgs& shared) {
  if constexpr (!kIsQuantized<T>) {
    if (shared.columns >= kWideWindow && shared.channels > 1)
      return pool_wide_windows<Rule>(shared);
  }
  const PoolArgs args = shared;
  const Writer write(args.limits);
  const auto combined = [&](const T* window, auto lanes) PLAIT_INLINE_LAMBDA {
    const Patch<T> patch{window, args.row_offsets, args.rows, args.columns};
    if constexpr (hwy::IsSame<Rule, Total<float>>()) {
      const Floats sum = args.rows * args.columns > kLongestSum
                             ? combine_halves<Rule>(shared, patch, lanes)
                             : combine_pixels<Rule>(args, patch, lanes);
      return finish_window<Rule>(sum, shared, patch, lanes);
    } else {
      return finish_window<Rule>(to_float(combine_pixels<Rule>(args, patch, lanes)), args, patch,
                                 lanes);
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
