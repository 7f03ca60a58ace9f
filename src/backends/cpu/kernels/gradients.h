// The gradients by a filter, and through a max pool and a clamp.
//
// A filter's gradient is a product whose depth runs along the pixels. So unlike the forward product
// it needs no transposed copy of either side: a pixel's channels lie as a tile wants them.
#pragma once

#include "backends/cpu/kernels/gradient_table.h"
#include "backends/cpu/kernels/simd.h"

namespace plait::cpu {
namespace {

// Covers the inputs from `input` on with tiles of this height, and what remains with lower ones.
template <int Rows, int Vectors>
HWY_NOINLINE void add_tiles(const OuterProducts& block, int64_t input, int64_t output) {
  const Part last{
      static_cast<int>(lesser(block.outputs - output - (Vectors - 1) * kLanes, kLanes))};
  for (; input + Rows <= block.inputs; input += Rows) {
    float* const totals = block.sums + input * block.sums_stride + output;
    Floats sums[Rows][Vectors];
    PLAIT_UNROLL for (int r = 0; r < Rows; ++r) {
      fetch_ahead<Vectors * kByteLanes>(totals + r * block.sums_stride, 0);
      PLAIT_UNROLL for (Floats& sum : sums[r]) sum = splat(0.0F);
    }
    const float* x = block.x + input;
    const float* dy = block.dy + output;
    for (int64_t left = block.pixels; left > 0; --left, x += kGradientPitch, dy += kGradientPitch) {
      Floats row[Vectors];
      PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) row[v] = load(dy + v * kLanes);
      PLAIT_UNROLL for (int r = 0; r < Rows; ++r) {
        const Floats factor = splat(x[r]);
        PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
          sums[r][v] = hn::MulAdd(factor, row[v], sums[r][v]);
        }
      }
    }
    PLAIT_UNROLL for (int r = 0; r < Rows; ++r) {
      float* to = totals + r * block.sums_stride;
      PLAIT_UNROLL for (int v = 0; v + 1 < Vectors; ++v, to += kLanes) {
        store(load(to) + sums[r][v], to, Whole{});
      }
      store(load(to, last) + sums[r][Vectors - 1], to, last);
    }
  }
  if constexpr (Rows > 1) {
    if (input < block.inputs) add_tiles<Rows == 6 ? 4 : Rows / 2, Vectors>(block, input, output);
  }
}

// The same for the outputs, in panels of this width.
template <int Vectors>
void add_panels(const OuterProducts& block, int64_t output) {
  for (; block.outputs - output > (Vectors - 1) * kLanes; output += Vectors * kLanes) {
    add_tiles<6, Vectors>(block, 0, output);
  }
  if constexpr (Vectors > 1) add_panels<Vectors / 2>(block, output);
}

void add_outer_products(const OuterProducts& block) { add_panels<kRegisters / 8>(block, 0); }

template <int Vectors, class Extent>
PLAIT_INLINE void add_channels(const DepthwiseProducts& block, int64_t channel, Extent extent) {
  Floats sums[kGradientTaps][Vectors];
  PLAIT_UNROLL for (auto& tap : sums) { PLAIT_UNROLL for (Floats& sum : tap) sum = splat(0.0F); }
  for (int64_t pixel = 0; pixel < block.pixels; ++pixel) {
    PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
      const int64_t at = channel + v * kLanes;
      const Floats dy = load(block.dy + pixel * block.stride + at, extent);
      PLAIT_UNROLL for (int tap = 0; tap < kGradientTaps; ++tap) {
        sums[tap][v] = hn::MulAdd(load(block.x[pixel][tap] + at, extent), dy, sums[tap][v]);
      }
    }
  }
  PLAIT_UNROLL for (int tap = 0; tap < kGradientTaps; ++tap) {
    if (tap == block.taps) return;
    PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
      float* const to = block.sums + tap * block.stride + channel + v * kLanes;
      store(load(to, extent) + sums[tap][v], to, extent);
    }
  }
}

void add_depthwise_products(const DepthwiseProducts& block) {
  constexpr int kAbreast = 4;
  int64_t channel = 0;
  for (; channel + kAbreast * kLanes <= block.channels; channel += kAbreast * kLanes) {
    add_channels<kAbreast>(block, channel, Whole{});
  }
  for_each_vector(channel, block.channels, [&](int64_t at, auto extent) PLAIT_INLINE_LAMBDA {
    add_channels<1>(block, at, extent);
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
