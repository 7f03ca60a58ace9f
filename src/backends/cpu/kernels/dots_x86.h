// The words of dots.h on x86, and in portable terms for a target with no file of its own.
//
// Four bytes are unsigned, and meet signed weights. AVX2's vpmaddubsw saturates, so it leads to
// depth 4 only by way of short_sums.h.
#pragma once

#include "backends/cpu/kernels/simd.h"

#ifdef PLAIT_EMULATED_VNNI  // for tests on a machine without AVX-VNNI
#include <simde/x86/avx512/dpbusd.h>
#endif

namespace plait::cpu {
namespace {

#if defined(__AVX512VNNI__) || defined(__AVXVNNI__) || defined(PLAIT_EMULATED_VNNI) || \
    defined(PLAIT_SHORT_SUMS)
constexpr int kByteDepth = 4;
constexpr int32_t kByteOffset = 128;
#else
constexpr int kByteDepth = 2;
constexpr int32_t kByteOffset = 0;
#endif

template <int Depth, class Word>
PLAIT_INLINE auto load_weights(const Word* from) {
  return load(from);
}

template <int Depth, int Count = Depth, class Vector>
PLAIT_INLINE Vector dot(Vector sum, Vector input, Vector weights) {
  if constexpr (Depth == 1) {
    return hn::MulAdd(input, weights, sum);
  } else if constexpr (Depth == 2) {
#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
    return Vector{PLAIT_X86(dpwssd_epi32)(sum.raw, input.raw, weights.raw)};
#elif defined(PLAIT_X86)
    return sum + Vector{PLAIT_X86(madd_epi16)(input.raw, weights.raw)};
#elif defined(PLAIT_SSE2)
    return sum + Vector{_mm_madd_epi16(input.raw, weights.raw)};
#else
    const auto low = [](Vector v) { return hn::ShiftRight<16>(hn::ShiftLeft<16>(v)); };
    return sum + low(input) * low(weights) +
           hn::ShiftRight<16>(input) * hn::ShiftRight<16>(weights);
#endif
  } else {
#ifdef PLAIT_EMULATED_VNNI
    return Vector{simde_mm256_dpbusd_epi32(sum.raw, input.raw, weights.raw)};
#elif defined(PLAIT_X86)
    return Vector{PLAIT_X86(dpbusd_epi32)(sum.raw, input.raw, weights.raw)};
#endif
  }
}

template <int Count, class T, class Extent>
PLAIT_INLINE Ints interleave_shorts(const T* const* rows, int64_t offset, Extent extent) {
  const T* low = rows[0] + offset;
  if constexpr (Count == 1) return load(low, extent);
  const T* high = rows[Count - 1] + offset;
#if PLAIT_X86_BITS == 256
  if constexpr (sizeof(T) == 1) {
    return Ints{_mm256_cvtepi8_epi16(_mm_unpacklo_epi8(load_lanes(kNarrow, low, extent).raw,
                                                       load_lanes(kNarrow, high, extent).raw))};
  }
#elif defined(PLAIT_SSE2)
  if constexpr (sizeof(T) == 1) {
    const __m128i both = _mm_unpacklo_epi8(load_lanes(kNarrow, low, extent).raw,
                                           load_lanes(kNarrow, high, extent).raw);
    return Ints{_mm_srai_epi16(_mm_unpacklo_epi8(both, both), 8)};
  }
#endif
  return hn::Or(hn::And(load(low, extent), splat(0xffff)), hn::ShiftLeft<16>(load(high, extent)));
}

#ifdef PLAIT_X86
// Each lane's byte, four times over. Loading does the part that crosses 16-byte blocks.
template <class Extent>
PLAIT_INLINE auto spread(const int8_t* from, Extent extent) {
  const __m128i bytes = load_lanes(kNarrow, from, extent).raw;
#if PLAIT_X86_BITS == 512
  const Ints repeated{_mm512_maskz_broadcast_i32x4(0xffff, bytes)};
#else
  const Ints repeated{_mm256_broadcastq_epi64(bytes)};
#endif
  alignas(64) static constexpr int32_t kOwnByte[] = {
      0x00000000, 0x01010101, 0x02020202, 0x03030303, 0x04040404, 0x05050505,
      0x06060606, 0x07070707, 0x08080808, 0x09090909, 0x0a0a0a0a, 0x0b0b0b0b,
      0x0c0c0c0c, 0x0d0d0d0d, 0x0e0e0e0e, 0x0f0f0f0f};
  return hn::TableLookupBytes(hn::BitCast(kBytes, repeated), hn::BitCast(kBytes, load(kOwnByte)));
}

template <int Count, class Extent>
PLAIT_INLINE Ints interleave_bytes(const int8_t* const* rows, int64_t offset, Extent extent) {
  auto word = spread(rows[0] + offset, extent);
  PLAIT_UNROLL for (int row = 1; row < Count; ++row) {
    const auto place = hn::BitCast(kBytes, splat(static_cast<int32_t>(0xffU << 8 * row)));
    word = hn::IfThenElse(hn::MaskFromVec(place), spread(rows[row] + offset, extent), word);
  }
  return hn::BitCast(kInts, hn::Xor(word, hn::Set(kBytes, 0x80)));
}
#endif

}  // namespace
}  // namespace plait::cpu
