// The depthwise micro-kernel: a run of output pixels by one vector of channels.
//
// Neighbouring pixels share most of their windows. For the common sizes and strides each input is
// therefore loaded once and fed to every sum that needs it, which leaves the kernel bound by
// arithmetic, not by loads. Padding is skipped, never stored.
#pragma once

#include "backends/cpu/kernels/epilogue.h"

namespace plait::cpu {
namespace {

constexpr int kDepthwisePixels = 8;

// Integer weights are int16 in the low half of each lane, with zero in the high half.
PLAIT_INLINE Ints multiply_add(Ints sum, Ints x, Ints weight) { return dot_pairs(sum, x, weight); }
PLAIT_INLINE Floats multiply_add(Floats sum, Floats x, Floats weight) {
  return dot(sum, x, weight);
}

// `Size` 0 stands for any size, stride and dilation.
template <class T, int Size, int Stride>
struct DepthwiseTile {
  using Word = WordOf<T>;

  VectorOf<T> sums[kDepthwisePixels];

  // One row of the windows, where `column` is that of the first tap.
  template <class Load>
  PLAIT_INLINE void add_row(const DepthwiseArgs& args, int64_t column, const Word* weights,
                            const Load& load_pixel) {
    const auto is_inside = [width = static_cast<uint64_t>(args.input_width)](int64_t x) {
      return static_cast<uint64_t>(x) < width;
    };
    if constexpr (Size == 0) {
      for (int64_t tap = 0; tap < args.size; ++tap) {
        const auto weight = load(weights + tap * kLanes);
        PLAIT_UNROLL for (int p = 0; p < kDepthwisePixels; ++p) {
          const int64_t x = column + p * args.stride + tap * args.dilation;
          if (is_inside(x)) sums[p] = multiply_add(sums[p], load_pixel(x), weight);
        }
      }
    } else {
      VectorOf<T> taps[Size];
      PLAIT_UNROLL for (int tap = 0; tap < Size; ++tap) taps[tap] = load(weights + tap * kLanes);
      PLAIT_UNROLL for (int x = 0; x < (kDepthwisePixels - 1) * Stride + Size; ++x) {
        if (HWY_UNLIKELY(!is_inside(column + x))) continue;
        const auto value = load_pixel(column + x);
        PLAIT_UNROLL for (int p = 0; p < kDepthwisePixels; ++p) {
          const int tap = x - p * Stride;
          if (tap >= 0 && tap < Size) sums[p] = multiply_add(sums[p], value, taps[tap]);
        }
      }
    }
  }

  // With int16 there are at most kWideTerms taps.
  PLAIT_INLINE auto total(const DepthwiseArgs& args, int p, int64_t channel) const {
    if constexpr (kHasWideSums<T>) {
      return join_parts(sums[p], load(args.epilogue.initial_high + channel));
    } else {
      return sums[p];
    }
  }

  template <class Extent>
  PLAIT_INLINE void compute(const DepthwiseArgs& args, int64_t pixel, int64_t channel,
                            Extent extent) {
    const auto bias = load(static_cast<const Word*>(args.epilogue.initial) + channel);
    PLAIT_UNROLL for (auto& sum : sums) sum = bias;

    const Reader<T> read(args.input_zero_point);
    const Word* weights = static_cast<const Word*>(args.weights) + channel * args.taps;
    for (int64_t row = 0; row < args.rows; ++row, weights += args.size * kLanes) {
      const T* input = static_cast<const T*>(args.input) + row * args.row_stride + channel;
      add_row(args, pixel * args.stride - args.pad, weights, [&](int64_t x) PLAIT_INLINE_LAMBDA {
        return read(input + x * args.channels, extent);
      });
    }

    const int64_t remaining = args.output_width - pixel;
    with_finish<T>(args.epilogue, [&](const auto& finish) PLAIT_INLINE_LAMBDA {
      PLAIT_UNROLL for (int p = 0; p < kDepthwisePixels; ++p) {
        if (HWY_LIKELY(p < remaining)) finish(total(args, p, channel), pixel + p, channel, extent);
      }
    });
  }
};

template <class T, int Size, int Stride>
HWY_NOINLINE void depthwise_row(const DepthwiseArgs& shared) {
  const DepthwiseArgs args = shared;  // a local copy, which no store can alias
  for (int64_t pixel = 0; pixel < args.output_width; pixel += kDepthwisePixels) {
    for_each_vector(0, args.channels, [&](int64_t channel, auto extent) PLAIT_INLINE_LAMBDA {
      DepthwiseTile<T, Size, Stride> tile;
      tile.compute(args, pixel, channel, extent);
    });
  }
}

template <class T>
void depthwise(const DepthwiseArgs& args) {
  const auto is = [&](int size, int stride) {
    return args.size == size && args.stride == stride && args.dilation == 1;
  };
  if (is(3, 1)) return depthwise_row<T, 3, 1>(args);
  if (is(3, 2)) return depthwise_row<T, 3, 2>(args);
  if (is(5, 1)) return depthwise_row<T, 5, 1>(args);
  if (is(5, 2)) return depthwise_row<T, 5, 2>(args);
  depthwise_row<T, 0, 0>(args);
}

}  // namespace
}  // namespace plait::cpu
