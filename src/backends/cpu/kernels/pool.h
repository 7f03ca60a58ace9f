// Maxima and sums over windows, for pooling and for reductions.
#pragma once

#include "backends/cpu/kernels/numbers.h"

namespace plait::cpu {
namespace {

template <class T>
struct Largest {
  static auto neutral() {
    if constexpr (kIsQuantized<T>) {
      return splat(INT32_MIN);
    } else {
      return splat(-__builtin_inff());
    }
  }
  // Ignores a NaN in `next`.
  static auto combine(VectorOf<T> so_far, VectorOf<T> next) { return hn::Max(next, so_far); }
  static auto across(VectorOf<T> lanes) { return hn::MaxOfLanes(hn::DFromV<VectorOf<T>>(), lanes); }
};

template <class T>
struct Total {
  static auto neutral() { return splat(WordOf<T>{0}); }
  static auto combine(VectorOf<T> so_far, VectorOf<T> next) { return so_far + next; }
  static auto across(VectorOf<T> lanes) { return hn::SumOfLanes(hn::DFromV<VectorOf<T>>(), lanes); }
};

// One vector of channels over a window. Rows are combined apart, which keeps long sums accurate.
template <class Rule, class T, class Extent>
PLAIT_INLINE auto combine_pixels(const PoolArgs& args, const T* window, Extent extent) {
  const Reader<T> read(args.input_zero_point);
  auto result = Rule::neutral();
  for (int64_t row = 0; row < args.rows; ++row) {
    auto partial = Rule::neutral();
    for (int64_t column = 0; column < args.columns; ++column) {
      partial = Rule::combine(
          partial, read(window + args.row_offsets[row] + column * args.channels, extent));
    }
    result = Rule::combine(result, partial);
  }
  return result;
}

// With one channel, the lanes run along the rows instead.
template <class Rule, class T>
PLAIT_INLINE auto combine_scalars(const PoolArgs& args, const T* window) {
  const Reader<T> read(args.input_zero_point);
  auto result = Rule::neutral();
  for (int64_t row = 0; row < args.rows; ++row) {
    for_each_vector(0, args.columns, [&](int64_t column, auto extent) PLAIT_INLINE_LAMBDA {
      const auto values = read(window + args.row_offsets[row] + column, extent);
      result = Rule::combine(result, or_else(values, extent, Rule::neutral()));
    });
  }
  return Rule::across(result);
}

template <class Rule, class T>
void pool(const PoolArgs& shared) {
  const PoolArgs args = shared;
  const Writer write(args.limits);
  const Floats multiplier = splat(args.multiplier);
  for (int64_t index = 0; index < args.windows; ++index) {
    const T* window = static_cast<const T*>(args.input) + index * args.window_stride;
    T* pixel = static_cast<T*>(args.output) + index * args.channels;
    if (args.channels == 1) {
      write(to_float(combine_scalars<Rule>(args, window)) * multiplier, pixel, Part{1});
      continue;
    }
    for_each_vector(args.first_channel, args.end_channel,
                    [&](int64_t channel, auto extent) PLAIT_INLINE_LAMBDA {
                      const auto result = combine_pixels<Rule>(args, window + channel, extent);
                      write(to_float(result) * multiplier, pixel + channel, extent);
                    });
  }
}

}  // namespace
}  // namespace plait::cpu
