// The form whose factors are both float16, for Arm's 16-bit multiply-add, which has twice the
// lanes.
//
// That instruction's sums are float16 too, so they are moved to float32 after every sixteen terms.
// Rows and channels are scaled by powers of two, such that those sums cannot overflow.
#pragma once

#include "backends/cpu/kernels/gathered/product.h"

namespace plait::cpu {
namespace {

constexpr int kHalfLanes = 2 * kLanes;
constexpr int kHalfTerms = 16;
// The largest factor is scaled to less than twice this.
constexpr float kHalfSize = 16;
static_assert(kHalfTerms * (2 * kHalfSize) * (2 * kHalfSize) < 65504);

template <int Lane, bool IsFirst>
PLAIT_INLINE void add_half_products(uint16x8_t& sum, uint16x8_t inputs, uint16x8_t weights) {
  if constexpr (IsFirst) {
    asm("fmul %0.8h, %1.8h, %2.h[%3]" : "=w"(sum) : "w"(weights), "x"(inputs), "i"(Lane));
  } else {
    asm("fmla %0.8h, %1.8h, %2.h[%3]" : "+w"(sum) : "w"(weights), "x"(inputs), "i"(Lane));
  }
}

// A register holds the weights of two vectors. With an odd number of those, half of the last
// register belongs to the next word or to the panel's notes, and its sums are dropped.
template <int Pixels, int Vectors>
struct HalfTile {
  static constexpr int kWide = (Vectors + 1) / 2;
  using Partial = uint16x8_t[Pixels][kWide];

  Floats sums[Pixels][Vectors];

  PLAIT_INLINE void swap_order() {}

  PLAIT_INLINE void add(const std::byte* const* rows, int64_t offset, const std::byte* weights) {
    Partial partial;
    uint16x8_t inputs[Pixels];
    add_terms<0>(partial, inputs, rows, offset, reinterpret_cast<const HalfBits*>(weights));
    PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) {
      PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
        const float16x8_t both = vreinterpretq_f16_u16(partial[p][v / 2]);
        sums[p][v] +=
            Floats{v % 2 == 0 ? vcvt_f32_f16(vget_low_f16(both)) : vcvt_high_f32_f16(both)};
      }
    }
  }

  template <int Term>
  PLAIT_INLINE static void add_terms(Partial& partial, uint16x8_t* inputs,
                                     const std::byte* const* rows, int64_t offset,
                                     const HalfBits* weights) {
    PLAIT_UNROLL for (int p = 0; p < Pixels && Term % kHalfLanes == 0; ++p) {
      inputs[p] = vld1q_u16(reinterpret_cast<const HalfBits*>(rows[p] + offset) + Term);
    }
    PLAIT_UNROLL for (int w = 0; w < kWide; ++w) {
      const uint16x8_t row = vld1q_u16(weights + Term * Vectors * kLanes + w * kHalfLanes);
      PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) {
        add_half_products<Term % kHalfLanes, Term == 0>(partial[p][w], inputs[p], row);
      }
    }
    if constexpr (Term + 1 < kHalfTerms)
      add_terms<Term + 1>(partial, inputs, rows, offset, weights);
  }
};

struct HalfForm : WithoutShortcut {
  static constexpr const char* kName = "in float16";
  static constexpr int kVectors = 4;
  static constexpr int kPixels = 4;
  static constexpr int kStep = kHalfTerms;
  static constexpr int kBlock = 512;
  static constexpr int kInputBytes = sizeof(HalfBits);
  static constexpr int kWeightBytes = sizeof(HalfBits);
  static constexpr bool kIsScaled = true;
  static constexpr int kSpeed = 160;

  template <int Pixels, int Vectors>
  using Tile = HalfTile<Pixels, Vectors>;

  PLAIT_INLINE static Floats scale_for(Floats largest) {
    return power_of_two(largest) * splat(1 / kHalfSize);
  }

  static void convert(const PlainPanel& plain, std::byte* panel) {
    auto* const weights = reinterpret_cast<HalfBits*>(panel);
    auto* const scales = reinterpret_cast<float*>(weights + plain.words * plain.width);
    for (int64_t lane = 0; lane < plain.width; lane += kLanes) {
      store(scale_for(ChannelSizes(plain, lane).largest), scales + lane, Whole{});
    }
    write_scaled(
        plain, scales, [](int64_t /*word*/) { return 1.0F; }, weights);
  }

  static void gather(const ProductArgs& args, const GatheredRows& rows) {
    for (int64_t pixel = 0; pixel < args.pixels; ++pixel) {
      Floats largest = splat(0.0F);
      for_each_gathered<float>(args, pixel, 0,
                               [&](int64_t /*i*/, Floats values) PLAIT_INLINE_LAMBDA {
                                 largest = hn::Max(largest, finite_size(values));
                               });
      const Floats scale = scale_for(hn::MaxOfLanes(kFloats, largest));
      const Floats factor = splat(1.0F) / scale;
      auto* const row = row_at<HalfBits>(rows, pixel);
      for_each_gathered<float>(args, pixel, rows.words,
                               [&](int64_t i, Floats values) PLAIT_INLINE_LAMBDA {
                                 store(values * factor, row + i, Whole{});
                               });
      rows.notes[pixel].scale = hn::GetLane(scale);
    }
  }
};

}  // namespace
}  // namespace plait::cpu
