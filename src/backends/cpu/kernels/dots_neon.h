// The words of dots.h on NEON.
//
// Four bytes are signed, as the weights are, and need the dotprod extension. Pairs of int16 have no
// dot product, only a widening multiply-add on half a vector. So a vector of pairs is kept in two
// planes: the first value of each lane in its low half, and the second in its high half.
//
// Some multiply-adds, here and in tile_neon.h, are a line of assembly only so that each value keeps
// one register. Given the intrinsics, GCC copies values about within a loop, and to the stack.
#pragma once

#include "backends/cpu/kernels/simd.h"

namespace plait::cpu {
namespace {

#ifdef __ARM_FEATURE_DOTPROD
constexpr int kByteDepth = 4;
#else
constexpr int kByteDepth = 2;
#endif
constexpr int32_t kByteOffset = 0;

PLAIT_INLINE int8x16_t as_bytes(Ints words) { return vreinterpretq_s8_s32(words.raw); }

PLAIT_INLINE Ints shuffled(Ints words, uint8x16_t sources) {
  return Ints{vreinterpretq_s32_s8(vqtbl1q_s8(as_bytes(words), sources))};
}

template <int Depth, class Word>
PLAIT_INLINE auto load_weights(const Word* from) {
  if constexpr (Depth == 2) {
    return shuffled(load(from), uint8x16_t{0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15});
  } else {
    return load(from);
  }
}

template <int Depth, int Count = Depth, class Vector>
PLAIT_INLINE Vector dot(Vector sum, Vector input, Vector weights) {
  if constexpr (Depth == 1) {
    return hn::MulAdd(input, weights, sum);
  } else if constexpr (Depth == 2) {
    asm("smlal %0.4s, %1.4h, %2.4h" : "+w"(sum.raw) : "w"(input.raw), "w"(weights.raw));
    if constexpr (Count == 2)
      asm("smlal2 %0.4s, %1.8h, %2.8h" : "+w"(sum.raw) : "w"(input.raw), "w"(weights.raw));
    return sum;
  } else {
    return Vector{vdotq_s32(sum.raw, as_bytes(input), as_bytes(weights))};
  }
}

// The four bytes of one row that the lanes stand for, as a word.
PLAIT_INLINE int32_t row_word(const int8_t* from, Whole /*extent*/) {
  int32_t word;
  __builtin_memcpy(&word, from, sizeof word);
  return word;
}
PLAIT_INLINE int32_t row_word(const int8_t* from, Part part) {
  return vreinterpret_s32_s8(load_lanes(kNarrow, from, part).raw)[0];
}

template <int Count, class T, class Extent>
PLAIT_INLINE Ints interleave_shorts(const T* const* rows, int64_t offset, Extent extent) {
  const T* low = rows[0] + offset;
  const T* high = rows[Count - 1] + offset;
  if constexpr (sizeof(T) == 1) {
    const int32x2_t both{row_word(low, extent), Count == 1 ? 0 : row_word(high, extent)};
    return Ints{vreinterpretq_s32_s16(vmovl_s8(vreinterpret_s8_s32(both)))};
  } else {
    return Ints{vreinterpretq_s32_s16(
        vcombine_s16(load_lanes(kShorts, low, extent).raw, load_lanes(kShorts, high, extent).raw))};
  }
}

template <int Count, class Extent>
PLAIT_INLINE Ints interleave_bytes(const int8_t* const* rows, int64_t offset, Extent extent) {
  int32x4_t square = vdupq_n_s32(row_word(rows[0] + offset, extent));
  PLAIT_UNROLL for (int row = 1; row < Count; ++row) square[row] =
      row_word(rows[row] + offset, extent);
  return shuffled(Ints{square}, uint8x16_t{0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15});
}

// Two or four vectors of words, from a single load in each row.
template <int Depth, int Count, int Vectors>
PLAIT_INLINE void interleave_runs(const int8_t* const* rows, int64_t offset,
                                  Ints (&words)[Vectors]) {
  int8x16_t runs[Depth];
  PLAIT_UNROLL for (int row = 0; row < Depth; ++row) {
    const int8_t* from = rows[lesser(row, Count - 1)] + offset;
    runs[row] = Vectors == 4 ? vld1q_s8(from) : vcombine_s8(vld1_s8(from), int8x8_t{});
  }
  PLAIT_UNROLL for (int v = 0; v < Vectors; v += 2) {
    if constexpr (Depth == 2) {
      static_assert(Vectors == 2);
      const int8x16_t pairs = vreinterpretq_s8_s32(
          vzip1q_s32(vreinterpretq_s32_s8(runs[0]), vreinterpretq_s32_s8(runs[1])));
      words[v] = Ints{vreinterpretq_s32_s16(vmovl_s8(vget_low_s8(pairs)))};
      words[v + 1] = Ints{vreinterpretq_s32_s16(vmovl_high_s8(pairs))};
    } else {
      const auto pairs_from = [&](int row) PLAIT_INLINE_LAMBDA {
        return vreinterpretq_s16_s8(v == 0 ? vzip1q_s8(runs[row], runs[row + 1])
                                           : vzip2q_s8(runs[row], runs[row + 1]));
      };
      words[v] = Ints{vreinterpretq_s32_s16(vzip1q_s16(pairs_from(0), pairs_from(2)))};
      words[v + 1] = Ints{vreinterpretq_s32_s16(vzip2q_s16(pairs_from(0), pairs_from(2)))};
    }
  }
}

}  // namespace
}  // namespace plait::cpu
