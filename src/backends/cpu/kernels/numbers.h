// The kinds of number that kernels are written over: float32, and quantized int8 and int16.
#pragma once

#include "backends/cpu/kernels/simd.h"

namespace plait::cpu {
namespace {

// Adding this leaves a small float rounded half to even, with the integer in its low bits.
constexpr float kRoundingShift = 0x1.8p23F;
constexpr int32_t kRoundingShiftBits = 0x4b400000;

PLAIT_INLINE Floats round_to_even(Floats value) {
  return (value + splat(kRoundingShift)) - splat(kRoundingShift);
}

// Reads elements of type T as the numbers that arithmetic works on.
template <class T>
struct Reader {
  using Word = int32_t;
  using Vector = Ints;

  explicit Reader(int32_t zero_point) : zero(splat(zero_point)) {}
  template <class Extent>
  PLAIT_INLINE Ints operator()(const T* from, Extent extent) const {
    return load(from, extent) - zero;
  }
  PLAIT_INLINE Ints repeated(const T* from) const { return splat(int32_t{*from}) - zero; }

  Ints zero;
};

template <>
struct Reader<float> {
  using Word = float;
  using Vector = Floats;

  explicit Reader(int32_t /*zero_point*/) {}
  template <class Extent>
  PLAIT_INLINE Floats operator()(const float* from, Extent extent) const {
    return load(from, extent);
  }
  PLAIT_INLINE static Floats repeated(const float* from) { return splat(*from); }
};

template <class T>
using WordOf = typename Reader<T>::Word;
template <class T>
using VectorOf = typename Reader<T>::Vector;
template <class T>
constexpr bool kIsQuantized = sizeof(T) < 4;

PLAIT_INLINE Floats to_float(Floats value) { return value; }

// Limits a result and stores it: a float as it is, quantized steps rounded and with a zero point.
class Writer {
 public:
  explicit Writer(const Limits& limits)
      : limits_(limits),
        low_(splat(limits.low)),
        high_(splat(limits.high)),
        offset_(splat(limits.zero_point - kRoundingShiftBits)) {}

  PLAIT_INLINE Floats limit(Floats value) const { return clamp(value, low_, high_); }
  // NaN gives the lower bound.
  PLAIT_INLINE Floats limit_steps(Floats steps) const {
    return hn::Min(hn::Max(steps, low_), high_);
  }

  template <class Extent>
  PLAIT_INLINE void operator()(Floats value, float* to, Extent extent) const {
    store(limit(value), to, extent);
  }
  template <class T, class Extent>
  PLAIT_INLINE void operator()(Floats steps, T* to, Extent extent) const {
    store(hn::BitCast(kInts, limit_steps(steps) + splat(kRoundingShift)) + offset_, to, extent);
  }

#if defined(PLAIT_X86) || defined(PLAIT_NEON)
  // The first `count` lanes of two to four vectors.
  template <int Count>
  PLAIT_INLINE void packed(const Floats (&steps)[Count], int8_t* to, int count) const {
    store_bytes<Count>(narrowed(steps), to, count);
  }
#endif

 private:
#ifdef PLAIT_X86
  // Saturating packs narrow two vectors at once, so most steps are paid once for two or four. What
  // is too low to convert, or NaN, becomes the lowest integer.
  template <int Count>
  PLAIT_INLINE Ints narrowed(const Floats (&steps)[Count]) const {
    const auto rounded = [&](int i) PLAIT_INLINE_LAMBDA {
      return PLAIT_X86(cvtps_epi32)(hn::Min(high_, steps[lesser(i, Count - 1)]).raw);
    };
    const auto pair = [&](int i) PLAIT_INLINE_LAMBDA {
      const auto zero_point = PLAIT_X86(set1_epi16)(static_cast<int16_t>(limits_.zero_point));
      return PLAIT_X86(adds_epi16)(PLAIT_X86(packs_epi32)(rounded(i), rounded(i + 1)), zero_point);
    };
    const auto lowest = static_cast<char>(static_cast<int32_t>(limits_.low) + limits_.zero_point);
    const auto bytes = PLAIT_X86(packs_epi16)(pair(0), pair(Count > 2 ? 2 : 0));
    // The packs work within blocks of 16 bytes, each of which now has a word of every vector.
    static constexpr int32_t kPlaces[2][16] = {
        {0, 4, 1, 5, 2, 6, 3, 7}, {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15}};
    const Ints place = load(kPlaces[kLanes / 16]);
    return hn::TableLookupLanes(Ints{PLAIT_X86(max_epi8)(bytes, PLAIT_X86(set1_epi8)(lowest))},
                                hn::IndicesFromVec(kInts, place));
  }
#elif defined(PLAIT_NEON)
  // Every step saturates, so the upper limit can wait for the bytes. The lower one also takes NaN.
  template <int Count>
  PLAIT_INLINE Ints narrowed(const Floats (&steps)[Count]) const {
    const auto rounded = [&](int i) PLAIT_INLINE_LAMBDA {
      return vcvtnq_s32_f32(hn::Max(steps[lesser(i, Count - 1)], low_).raw);
    };
    const auto pair = [&](int i) PLAIT_INLINE_LAMBDA {
      const int16x8_t zero_point = vdupq_n_s16(static_cast<int16_t>(limits_.zero_point));
      return vqaddq_s16(vqmovn_high_s32(vqmovn_s32(rounded(i)), rounded(i + 1)), zero_point);
    };
    const auto highest =
        static_cast<int8_t>(static_cast<int32_t>(limits_.high) + limits_.zero_point);
    const int8x16_t bytes = vqmovn_high_s16(vqmovn_s16(pair(0)), pair(Count > 2 ? 2 : 0));
    return Ints{vreinterpretq_s32_s8(vminq_s8(bytes, vdupq_n_s8(highest)))};
  }
#endif

#if defined(PLAIT_X86) || defined(PLAIT_NEON)
  template <int Count>
  PLAIT_INLINE static void store_bytes(Ints words, int8_t* to, int count) {
    constexpr hn::CappedTag<int8_t, (Count > 2 ? 4 : 2) * kLanes> kTag;
    hn::Vec<decltype(kTag)> bytes;
    __builtin_memcpy(&bytes.raw, &words.raw, sizeof bytes);
    if (!kHasMasks && count == Count * kLanes) {
      __builtin_memcpy(to, &bytes, size_t{Count} * kLanes);
    } else {
      store_lanes(kTag, bytes, to, Part{count});
    }
  }
#endif

  [[maybe_unused]] Limits limits_;
  Floats low_;
  Floats high_;
  Ints offset_;
};

}  // namespace
}  // namespace plait::cpu
