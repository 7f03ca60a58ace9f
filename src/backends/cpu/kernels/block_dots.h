// The exact sum, over one step, of (level - centre) * code, for rounded inputs within ±127.
//
// `Dots<Centre>` is what an instruction set has to bring:
//
//   start_of    what RoundedStep::start is, from the sums of the codes in the first and in the last
//               two places of the words
//   prepared    a word of levels, in the form that `add` takes
//   start, add and finish, which gives the sums as int32
#pragma once

#include <type_traits>

#include "backends/cpu/kernels/block_steps.h"
#include "backends/cpu/kernels/dots.h"

namespace plait::cpu {
namespace {

// Integer sums may be reordered, and GCC would then find all of a tile's products first, with no
// registers to hold them.
PLAIT_INLINE void keep_in_order([[maybe_unused]] Ints& sums) {
#if defined(PLAIT_X86) || defined(PLAIT_SSE2)
  asm("" : "+v"(sums.raw));
#endif
}

#if defined(PLAIT_NEON)

// Both sides are signed, so the centre is taken from the levels.
template <int Centre>
struct Dots {
  static int32_t start_of(int32_t /*first*/, int32_t /*last*/) { return 0; }
  static PLAIT_INLINE Ints prepared(Ints levels) {
    return Ints{vreinterpretq_s32_s8(vsubq_s8(as_bytes(levels), as_bytes(in_each_byte(Centre))))};
  }
  static PLAIT_INLINE Ints start(const RoundedStep& /*input*/) { return splat(0); }

  template <int Word>
  static PLAIT_INLINE Ints add(Ints sums, Ints weights, const RoundedStep& input) {
    const int8x16_t four_words = vld1q_s8(as<int8_t>(&input + 1) + Word / 4 * 16);
#ifdef __ARM_FEATURE_DOTPROD
    return Ints{vdotq_laneq_s32(sums.raw, as_bytes(weights), four_words, Word % 4)};
#else
    const int8x16_t codes =
        vreinterpretq_s8_s32(vdupq_laneq_s32(vreinterpretq_s32_s8(four_words), Word % 4));
    const int16x8_t pairs = vpaddq_s16(vmull_s8(vget_low_s8(as_bytes(weights)), vget_low_s8(codes)),
                                       vmull_high_s8(as_bytes(weights), codes));
    return Ints{vpadalq_s16(sums.raw, pairs)};
#endif
  }
  static PLAIT_INLINE Ints finish(Ints sums) { return sums; }
};

#else

template <int Word>
PLAIT_INLINE Ints input_word(const RoundedStep& input) {
  return broadcast_word<int32_t>(as<std::byte>(&input + 1) + 4 * Word);
}

// Unsigned levels meet signed codes, in sums of 32 bits.
template <int Centre>
struct PlainDots {
  static int32_t start_of(int32_t first, int32_t last) { return -Centre * (first + last); }
  static PLAIT_INLINE Ints prepared(Ints levels) { return levels; }
  static PLAIT_INLINE Ints start(const RoundedStep& input) { return splat(input.start); }

  template <int Word>
  static PLAIT_INLINE Ints add(Ints sums, Ints levels, const RoundedStep& input) {
    if constexpr (kByteDepth == 4) return dot<kByteDepth>(sums, levels, input_word<Word>(input));
    for_each_index<4>([&]<int Place>() PLAIT_INLINE_LAMBDA {
      const int32_t code = as<int8_t>(&input + 1)[4 * Word + Place];
      sums = sums + byte_of<Place>(levels) * splat(code);
    });
    return sums;
  }
  static PLAIT_INLINE Ints finish(Ints sums) { return sums; }
};

#ifdef PLAIT_X86

PLAIT_INLINE Ints pair_products(Ints unsigned_bytes, Ints signed_bytes) {
  return Ints{PLAIT_X86(maddubs_epi16)(unsigned_bytes.raw, signed_bytes.raw)};
}
PLAIT_INLINE Ints sum_of_halves(Ints words) {
  return Ints{PLAIT_X86(madd_epi16)(words.raw, splat(0x00010001).raw)};
}

// Without a dot product, a whole step is summed in 16 bits. That may wrap on the way, but the end
// is in range: each half of a word adds 16 terms of up to 16 * 127, or 8 of up to 32 * 127.
template <int Centre>
struct ShortDots : PlainDots<Centre> {
  static int32_t start_of(int32_t first, int32_t last) {
    return static_cast<int32_t>(static_cast<uint32_t>(-Centre * last) << 16 |
                                (-Centre * first & 0xffff));
  }
  template <int Word>
  static PLAIT_INLINE Ints add(Ints sums, Ints levels, const RoundedStep& input) {
    return Ints{PLAIT_X86(add_epi16)(sums.raw, pair_products(levels, input_word<Word>(input)).raw)};
  }
  static PLAIT_INLINE Ints finish(Ints sums) { return sum_of_halves(sums); }
};

// Two products of whole bytes fit in 16 bits only if each weight gives its sign to the code.
struct SignedDots : PlainDots<0> {
  static PLAIT_INLINE Ints prepared(Ints levels) { return hn::Xor(levels, in_each_byte(0x80)); }
  static PLAIT_INLINE Ints start(const RoundedStep& /*input*/) { return splat(0); }

  template <int Word>
  static PLAIT_INLINE Ints add(Ints sums, Ints weights, const RoundedStep& input) {
    const auto codes = input_word<Word>(input).raw;
#if PLAIT_X86_BITS == 512
    const Ints flipped{
        _mm512_mask_sub_epi8(codes, _mm512_movepi8_mask(weights.raw), splat(0).raw, codes)};
#else
    const Ints flipped{_mm256_sign_epi8(codes, weights.raw)};
#endif
    return sums + sum_of_halves(pair_products(Ints{PLAIT_X86(abs_epi8)(weights.raw)}, flipped));
  }
};

template <int Centre>
using Dots = std::conditional_t<kByteDepth == 4, PlainDots<Centre>,
                                std::conditional_t<Centre == 128, SignedDots, ShortDots<Centre>>>;

#elif defined(PLAIT_SSE2)

// The even bytes and the odd ones are multiplied apart, as 16-bit values.
template <int Centre>
struct Dots : PlainDots<Centre> {
  template <int Word>
  static PLAIT_INLINE Ints add(Ints sums, Ints levels, const RoundedStep& input) {
    const __m128i codes = input_word<Word>(input).raw;
    const Ints even_codes{_mm_srai_epi16(_mm_slli_epi16(codes, 8), 8)};
    sums = dot<2>(sums, hn::And(levels, splat(0x00ff00ff)), even_codes);
    return dot<2>(sums, Ints{_mm_srli_epi16(levels.raw, 8)}, Ints{_mm_srai_epi16(codes, 8)});
  }
};

#else

template <int Centre>
using Dots = PlainDots<Centre>;

#endif
#endif

}  // namespace
}  // namespace plait::cpu
