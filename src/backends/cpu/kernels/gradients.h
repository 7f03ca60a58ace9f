// The gradients by a filter, and through a max pool and a clamp.
//
// A filter's gradient is a product whose depth runs along the pixels. So unlike the forward product
// it needs no transposed copy of either side: a pixel's channels lie as a tile wants them.
#pragma once

#include "backends/cpu/kernels/gradient_table.h"
#include "backends/cpu/kernels/simd.h"

namespace plait::cpu {
namespace {

constexpr int kGradientVectors = kRegisters / 8;
static_assert(kGradientVectors * kLanes <= kWidestGradientPanel);

// The lanes of vector `v` that lie within `channels`.
PLAIT_INLINE Part part_of(int64_t channels, int v) {
  return {static_cast<int>(lesser(channels - v * kLanes, kLanes))};
}

// Covers the inputs from `input` on with tiles of this height, and what remains with lower ones.
template <int Rows, int Vectors>
HWY_NOINLINE void add_tiles(const PixelPairs& pairs, const float* panel, int64_t input,
                            int64_t output) {
  for (; input + Rows <= pairs.inputs; input += Rows) {
    Floats sums[Rows][Vectors];
    PLAIT_UNROLL for (auto& row : sums) { PLAIT_UNROLL for (Floats& sum : row) sum = splat(0.0F); }
    const float* const x = pairs.x + input;
    for (int64_t pair = 0; pair < pairs.count; ++pair) {
      Floats dy[Vectors];
      PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
        dy[v] = load(panel + (pair * Vectors + v) * kLanes);
      }
      const float* const pixel = x + pairs.x_offsets[pair];
      PLAIT_UNROLL for (int r = 0; r < Rows; ++r) {
        const Floats factor = splat(pixel[r]);
        PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
          sums[r][v] = hn::MulAdd(factor, dy[v], sums[r][v]);
        }
      }
    }
    const Part last = part_of(pairs.outputs - output, Vectors - 1);
    PLAIT_UNROLL for (int r = 0; r < Rows; ++r) {
      float* to = pairs.sums + (input + r) * pairs.sums_stride + output;
      PLAIT_UNROLL for (int v = 0; v + 1 < Vectors; ++v, to += kLanes) {
        store(load(to) + sums[r][v], to, Whole{});
      }
      store(load(to, last) + sums[r][Vectors - 1], to, last);
    }
  }
  if constexpr (Rows > 1) {
    if (input < pairs.inputs) add_tiles<Rows / 2, Vectors>(pairs, panel, input, output);
  }
}

// A panel of dy is copied together, since its pixels may lie in few sets of the cache.
template <int Vectors>
void add_panels(const PixelPairs& pairs, float* panel, int64_t output) {
  for (; pairs.outputs - output > (Vectors - 1) * kLanes; output += Vectors * kLanes) {
    const Part last = part_of(pairs.outputs - output, Vectors - 1);
    for (int64_t pair = 0; pair < pairs.count; ++pair) {
      const float* const from = pairs.dy + pairs.dy_offsets[pair] + output;
      float* const to = panel + pair * Vectors * kLanes;
      PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
        store(v + 1 < Vectors ? load(from + v * kLanes) : load(from + v * kLanes, last),
              to + v * kLanes, Whole{});
      }
    }
    add_tiles<6, Vectors>(pairs, panel, 0, output);
  }
  if constexpr (Vectors > 1) add_panels<Vectors / 2>(pairs, panel, output);
}

void add_outer_products(const PixelPairs& pairs, float* panel) {
  add_panels<kGradientVectors>(pairs, panel, 0);
}

template <int Vectors, class Extent>
PLAIT_INLINE void add_channels(const PixelPairs& pairs, int64_t channel, Extent extent) {
  Floats sums[Vectors];
  PLAIT_UNROLL for (Floats& sum : sums) sum = splat(0.0F);
  for (int64_t pair = 0; pair < pairs.count; ++pair) {
    const float* const x = pairs.x + pairs.x_offsets[pair] + channel;
    const float* const dy = pairs.dy + pairs.dy_offsets[pair] + channel;
    PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
      sums[v] = hn::MulAdd(load(x + v * kLanes, extent), load(dy + v * kLanes, extent), sums[v]);
    }
  }
  PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
    float* const to = pairs.sums + channel + v * kLanes;
    store(load(to, extent) + sums[v], to, extent);
  }
}

void add_depthwise_products(const PixelPairs& pairs) {
  constexpr int kAbreast = 4;
  int64_t channel = 0;
  for (; channel + kAbreast * kLanes <= pairs.outputs; channel += kAbreast * kLanes) {
    add_channels<kAbreast>(pairs, channel, Whole{});
  }
  for_each_vector(channel, pairs.outputs, [&](int64_t at, auto extent) PLAIT_INLINE_LAMBDA {
    add_channels<1>(pairs, at, extent);
  });
}

void add_at_maxima(const PoolWindow& window) {
  for_each_vector(0, window.channels, [&](int64_t channel, auto extent) PLAIT_INLINE_LAMBDA {
    Floats largest = load(window.x + window.offsets[0] + channel, extent);
    Floats winner = splat(0.0F);  // a window has too few taps for their numbers to round
    for (int64_t tap = 1; tap < window.taps; ++tap) {
      const Floats x = load(window.x + window.offsets[tap] + channel, extent);
      const auto wins = hn::AndNot(x <= largest, largest == largest);
      largest = hn::IfThenElse(wins, x, largest);
      winner = hn::IfThenElse(wins, splat(static_cast<float>(tap)), winner);
    }
    const Floats dy = load(window.dy + channel, extent);
    for (int64_t tap = 0; tap < window.taps; ++tap) {
      float* const dx = window.dx + window.offsets[tap] + channel;
      const Floats share = hn::IfThenElseZero(winner == splat(static_cast<float>(tap)), dy);
      store(load(dx, extent) + share, dx, extent);
    }
  });
}

void pass_within(float low, float high, const float* y, const float* dy, float* dx, int64_t count) {
  for_each_vector(0, count, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
    const Floats result = load(y + i, extent);
    const auto is_clamped = hn::Or(result <= splat(low), result >= splat(high));
    store(hn::IfThenZeroElse(is_clamped, load(dy + i, extent)), dx + i, extent);
  });
}

}  // namespace
}  // namespace plait::cpu
