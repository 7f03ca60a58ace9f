// The form whose factors are both bfloat16, for AVX512-BF16's dot product and Arm's BFMMLA. Their
// range is float32's, so nothing is scaled.
//
// x86's instructions are lines of assembly, so that the compiler need not be told that they exist,
// and cannot use them in this unit's other forms.
#pragma once

#include "backends/cpu/kernels/gathered/product.h"

#ifdef PLAIT_NEON
#include "backends/cpu/kernels/tile_neon.h"
#endif

namespace plait::cpu {
namespace {

#ifdef PLAIT_NEON

PLAIT_INLINE void store_rounded(Floats values, BrainBits* to) {
  uint16x4_t halves;
  asm("bfcvtn %0.4h, %1.4s" : "=w"(halves) : "w"(values.raw));
  vst1_u16(reinterpret_cast<uint16_t*>(to), halves);
}

template <int Pixels, int Vectors>
struct BrainTile : SumsByMatrices<BrainBits, Pixels, Vectors> {
  PLAIT_INLINE void add(const std::byte* const* rows, int64_t offset, const std::byte* weights) {
    SumsByMatrices<BrainBits, Pixels, Vectors>::template add<2>(
        rows, offset, reinterpret_cast<const int32_t*>(weights));
  }
};

#else

#ifndef PLAIT_EMULATED_BFLOAT16  // tests bring these two on a machine that lacks them
PLAIT_INLINE void store_rounded(Floats values, BrainBits* to) {
  __m256i halves;
  asm("vcvtneps2bf16 %1, %0" : "=v"(halves) : "v"(values.raw));
  __builtin_memcpy(to, &halves, sizeof halves);
}

PLAIT_INLINE void add_dot_products(Floats& sum, Ints inputs, Ints weights) {
  asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(inputs.raw), "v"(weights.raw));
}
#endif

template <int Pixels, int Vectors>
struct BrainTile {
  Floats sums[Pixels][Vectors];

  PLAIT_INLINE void swap_order() {}

  PLAIT_INLINE void add(const std::byte* const* rows, int64_t offset, const std::byte* panel) {
    const auto* from = reinterpret_cast<const int32_t*>(panel);
    PLAIT_UNROLL for (int pair = 0; pair < 2; ++pair) {
      Ints weights[Vectors];
      PLAIT_UNROLL for (int v = 0; v < Vectors; ++v, from += kLanes) weights[v] = load(from);
      PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) {
        const Ints input = broadcast_word<int32_t>(rows[p] + offset + pair * int64_t{4});
        PLAIT_UNROLL for (int v = 0; v < Vectors; ++v)
            add_dot_products(sums[p][v], input, weights[v]);
      }
    }
  }
};

#endif

struct BrainForm : WithoutShortcut {
  static constexpr const char* kName = "in bfloat16";
  static constexpr int kVectors = kIsNeon ? 3 : 4;
  static constexpr int kPixels = 6;
  static constexpr int kStep = 4;
  static constexpr int kBlock = 1024;
  static constexpr int kInputBytes = sizeof(BrainBits);
  static constexpr int kWeightBytes = sizeof(BrainBits);
  static constexpr bool kIsScaled = false;
  static constexpr int kSpeed = 200;

  template <int Pixels, int Vectors>
  using Tile = BrainTile<Pixels, Vectors>;

  // Each lane gets its weights of two words.
  static void convert(const PlainPanel& plain, std::byte* panel) {
    const auto* from = reinterpret_cast<const float*>(plain.data);
    auto* to = reinterpret_cast<int32_t*>(panel);
    for (int64_t word = 0; word < plain.words; word += 2, from += plain.width) {
      for (int64_t lane = 0; lane < plain.width; lane += kLanes, from += kLanes, to += kLanes) {
        const Ints second = hn::ShiftLeft<16>(to_bfloat16(load(from + plain.width)));
        store(hn::Or(to_bfloat16(load(from)), second), to, Whole{});
      }
    }
#ifdef PLAIT_NEON
    arrange_for_matrices(reinterpret_cast<int32_t*>(panel), plain.words / 2, plain.width);
#endif
  }

  static void gather(const ProductArgs& args, const GatheredRows& rows) {
    for (int64_t pixel = 0; pixel < args.pixels; ++pixel) {
      auto* const row = row_at<BrainBits>(rows, pixel);
      for_each_gathered<float>(args, pixel, rows.words,
                               [&](int64_t i, Floats values)
                                   PLAIT_INLINE_LAMBDA { store_rounded(values, row + i); });
    }
  }
};

}  // namespace
}  // namespace plait::cpu
