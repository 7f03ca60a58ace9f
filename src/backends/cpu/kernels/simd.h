// The vocabulary of the micro-kernels: Highway's vectors of 32-bit lanes, and the few operations
// that Highway 1.0 has no spelling for. Those of products are in dots.h.
//
// Only the units include the headers of this folder, table.h aside. All that they define is local
// to the unit, and they use no inline function of the standard library, for the reason in table.h.
#pragma once

// clang-format off
#include "backends/cpu/kernels/sse2.h"
#include <hwy/highway.h>
// clang-format on

#include "backends/cpu/kernels/table.h"

// Tiles live in registers only if every loop over them is unrolled and every call inlined.
// With a sanitizer's checks in every copy, that would take many minutes to compile.
#ifdef PLAIT_COMPACT_KERNELS
#define PLAIT_UNROLL
#define PLAIT_INLINE inline
#define PLAIT_INLINE_LAMBDA
#else
#define PLAIT_UNROLL _Pragma("GCC unroll 32")
#define PLAIT_INLINE __attribute__((always_inline)) inline
#define PLAIT_INLINE_LAMBDA __attribute__((always_inline))
#endif

// PLAIT_X86(name) is the intrinsic of that name for this unit's vectors, if they are x86's wide
// ones.
#if HWY_TARGET == HWY_AVX2 || defined(PLAIT_HALF_VECTORS)
#define PLAIT_X86_BITS 256
#define PLAIT_X86(name) _mm256_##name
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
#define PLAIT_X86_BITS 512
#define PLAIT_X86(name) _mm512_##name
#elif HWY_ARCH_ARM_A64
#define PLAIT_NEON
#endif

namespace plait::cpu {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

#ifdef PLAIT_EXPECTED_TARGET
// Highway falls back to an older target without a word if one flag is missing.
static_assert(HWY_TARGET == PLAIT_EXPECTED_TARGET);
#endif

#ifdef PLAIT_HALF_VECTORS
template <class T>
using Lanes = hn::Half<hn::ScalableTag<T>>;
#else
template <class T>
using Lanes = hn::ScalableTag<T>;
#endif

constexpr Lanes<float> kFloats;
constexpr Lanes<int32_t> kInts;
constexpr hn::Rebind<int8_t, decltype(kInts)> kNarrow;  // one byte for each lane
constexpr hn::Rebind<int16_t, decltype(kInts)> kShorts;
constexpr Lanes<uint8_t> kBytes;  // a whole vector of bytes
using Floats = hn::Vec<decltype(kFloats)>;
using Ints = hn::Vec<decltype(kInts)>;

constexpr int kLanes = hn::MaxLanes(kFloats);
constexpr int kByteLanes = hn::MaxLanes(kBytes);
constexpr bool kHasMasks = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3;
constexpr bool kIsNeon = HWY_ARCH_ARM_A64;
constexpr int kRegisters = kHasMasks || kIsNeon ? 32 : 16;
static_assert(!kIsNeon || kLanes == 4);

constexpr int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }

PLAIT_INLINE Floats splat(float value) { return hn::Set(kFloats, value); }
PLAIT_INLINE Ints splat(int32_t value) { return hn::Set(kInts, value); }
PLAIT_INLINE Floats to_float(Ints value) { return hn::ConvertTo(kFloats, value); }

// ---- Loads and stores, of all lanes or only the first few ----

struct Whole {};
struct Part {
  int count;  // at most the number of lanes
};

template <class Tag>
PLAIT_INLINE auto load_lanes(Tag tag, const hn::TFromD<Tag>* from, Whole /*extent*/) {
  return hn::LoadU(tag, from);
}

template <class Tag>
PLAIT_INLINE void store_lanes(Tag tag, hn::Vec<Tag> value, hn::TFromD<Tag>* to, Whole /*extent*/) {
  hn::StoreU(value, tag, to);
}

#ifdef PLAIT_NEON
// A call would send every sum in the registers to the stack, so a part of a vector moves inline:
// one piece for each bit of its size in bytes.
template <class Tag, int Piece = sizeof(hn::TFromD<Tag>)>
PLAIT_INLINE auto load_slowly(Tag tag, const hn::TFromD<Tag>* from, int count,
                              uint8x16_t later = uint8x16_t{}) {
  if constexpr (Piece < hn::MaxLanes(Tag()) * sizeof(*from)) {
    if (const unsigned bytes = count * sizeof(*from); (bytes & Piece) != 0) {
      uint64_t piece = 0;
      __builtin_memcpy(&piece, reinterpret_cast<const char*>(from) + (bytes & -2 * Piece), Piece);
      later =
          vextq_u8(uint8x16_t{}, later, 16 - Piece) | vreinterpretq_u8_u64(uint64x2_t{piece, 0});
    }
    return load_slowly<Tag, 2 * Piece>(tag, from, count, later);
  } else {
    hn::Vec<Tag> value;
    __builtin_memcpy(&value.raw, &later, sizeof value.raw);
    return value;
  }
}

template <int Piece, int Smallest>
PLAIT_INLINE void store_pieces(uint8x16_t rest, char* to, unsigned bytes) {
  if constexpr (Piece >= Smallest) {
    if ((bytes & Piece) != 0) {
      const uint64_t piece = vreinterpretq_u64_u8(rest)[0];
      __builtin_memcpy(to, &piece, Piece);
      to += Piece;
      rest = vextq_u8(rest, rest, Piece);
    }
    store_pieces<Piece / 2, Smallest>(rest, to, bytes);
  }
}

template <class Tag>
PLAIT_INLINE void store_slowly(Tag /*tag*/, hn::Vec<Tag> value, hn::TFromD<Tag>* to, int count) {
  uint8x16_t all{};
  __builtin_memcpy(&all, &value.raw, sizeof value.raw);
  store_pieces<hn::MaxLanes(Tag()) * sizeof(*to) / 2, sizeof(*to)>(all, reinterpret_cast<char*>(to),
                                                                   count * sizeof(*to));
}
#else
template <class Tag>
HWY_NOINLINE auto load_slowly(Tag tag, const hn::TFromD<Tag>* from, int count) {
  hn::TFromD<Tag> lanes[hn::MaxLanes(Tag())] = {};
  __builtin_memcpy(lanes, from, count * sizeof(*from));
  return hn::LoadU(tag, lanes);
}

template <class Tag>
HWY_NOINLINE void store_slowly(Tag tag, hn::Vec<Tag> value, hn::TFromD<Tag>* to, int count) {
  hn::TFromD<Tag> lanes[hn::MaxLanes(Tag())];
  hn::StoreU(value, tag, lanes);
  __builtin_memcpy(to, lanes, count * sizeof(*to));
}
#endif

// AVX2 can mask 32-bit lanes too, though not for free.
template <class Tag>
constexpr bool kCanMask = kHasMasks || (HWY_TARGET == HWY_AVX2 && sizeof(hn::TFromD<Tag>) == 4);

// The other lanes are zero.
template <class Tag>
PLAIT_INLINE auto load_lanes(Tag tag, const hn::TFromD<Tag>* from, Part part) {
  if (!kHasMasks && part.count == hn::MaxLanes(tag)) return hn::LoadU(tag, from);
  if constexpr (kCanMask<Tag>) {
    return hn::MaskedLoad(hn::FirstN(tag, part.count), tag, from);
  } else {
    return load_slowly(tag, from, part.count);
  }
}

template <class Tag>
PLAIT_INLINE void store_lanes(Tag tag, hn::Vec<Tag> value, hn::TFromD<Tag>* to, Part part) {
  if (!kHasMasks && part.count == hn::MaxLanes(tag)) {
    hn::StoreU(value, tag, to);
  } else if constexpr (kCanMask<Tag>) {
    hn::BlendedStore(value, hn::FirstN(tag, part.count), tag, to);
  } else {
    store_slowly(tag, value, to, part.count);
  }
}

template <class Extent = Whole>
PLAIT_INLINE Floats load(const float* from, Extent extent = {}) {
  return load_lanes(kFloats, from, extent);
}
template <class Extent = Whole>
PLAIT_INLINE Ints load(const int32_t* from, Extent extent = {}) {
  return load_lanes(kInts, from, extent);
}
template <class Extent = Whole>
PLAIT_INLINE Ints load(const int8_t* from, Extent extent = {}) {
  return hn::PromoteTo(kInts, load_lanes(kNarrow, from, extent));
}

template <class Extent = Whole>
PLAIT_INLINE Ints load(const int16_t* from, Extent extent = {}) {
  return hn::PromoteTo(kInts, load_lanes(kShorts, from, extent));
}

template <class Extent>
PLAIT_INLINE void store(Ints value, int16_t* to, Extent extent) {
  store_lanes(kShorts, hn::DemoteTo(kShorts, value), to, extent);
}

template <class Extent>
PLAIT_INLINE void store(Floats value, float* to, Extent extent) {
  store_lanes(kFloats, value, to, extent);
}

// Stores the low byte of each lane.
template <class Extent>
PLAIT_INLINE void store(Ints value, int8_t* to, Extent extent) {
#ifdef __AVX512VL__
  const hn::Vec<decltype(kNarrow)> bytes{
      PLAIT_X86(maskz_cvtepi32_epi8)((1 << kLanes) - 1, value.raw)};
#elif defined(PLAIT_SSE2)
  const __m128i low = hn::And(value, splat(0xff)).raw;
  const __m128i shorts = _mm_packs_epi32(low, low);
  const hn::Vec<decltype(kNarrow)> bytes{_mm_packus_epi16(shorts, shorts)};
#else
  const hn::RebindToUnsigned<decltype(kInts)> words;
  const hn::RebindToUnsigned<decltype(kNarrow)> narrow;
  const auto bytes = hn::BitCast(kNarrow, hn::TruncateTo(narrow, hn::BitCast(words, value)));
#endif
  store_lanes(kNarrow, bytes, to, extent);
}

template <class Extent>
PLAIT_INLINE void store(Ints value, int32_t* to, Extent extent) {
  store_lanes(kInts, value, to, extent);
}

// `value` in the lanes of the extent, and `rest` in the others.
template <class Vector>
PLAIT_INLINE Vector or_else(Vector value, Whole /*extent*/, Vector /*rest*/) {
  return value;
}
template <class Vector>
PLAIT_INLINE Vector or_else(Vector value, Part part, Vector rest) {
  return hn::IfThenElse(hn::FirstN(hn::DFromV<Vector>(), part.count), value, rest);
}

// Calls `body(index, extent)` for each vector's worth of [begin, end).
template <int Width = kLanes, class Body>
PLAIT_INLINE void for_each_vector(int64_t begin, int64_t end, const Body& body) {
  for (; begin + Width <= end; begin += Width) body(begin, Whole{});
  if (Width > 1 && begin < end) body(begin, Part{static_cast<int>(end - begin)});
}

// Sets each output to `function` of its input, which it may overwrite. A long function is one chain
// of latencies, so several are put side by side for the compiler to interleave. Without masks,
// storing part of a vector is slow, so the last vector overlaps the one before it.
template <class Function>
PLAIT_INLINE void map_vectors(const float* input, float* output, int64_t count,
                              const Function& function) {
  constexpr int kAbreast = kLanes > 1 ? 4 : 1;
  const bool overlaps = !kHasMasks && count >= kLanes;
  const Floats last = overlaps ? load(input + count - kLanes) : splat(0.0F);
  int64_t i = 0;
  for (; i + kAbreast * kLanes <= count; i += kAbreast * kLanes) {
    Floats values[kAbreast];
    PLAIT_UNROLL for (int v = 0; v < kAbreast; ++v) values[v] =
        function(load(input + i + v * kLanes));
    PLAIT_UNROLL for (int v = 0; v < kAbreast; ++v)
        store(values[v], output + i + v * kLanes, Whole{});
  }
  for (; kAbreast > 1 && i < count; i += kLanes) {
    const bool is_last = overlaps && i + kLanes > count;
    if (is_last) i = count - kLanes;
    const Part part{static_cast<int>(lesser(count - i, kLanes))};
    store(function(is_last ? last : load(input + i, part)), output + i, part);
  }
}

// Combines `term(index, extent)` over a row, in every lane apart. Several chains hide the latency.
template <class Combine, class Term>
PLAIT_INLINE Floats fold_row(int64_t length, Floats neutral, const Combine& combine,
                             const Term& term) {
  constexpr int kChains = kLanes > 1 ? 4 : 1;
  Floats chains[kChains];
  PLAIT_UNROLL for (Floats& chain : chains) chain = neutral;
  int64_t i = 0;
  for (; i + kChains * kLanes <= length; i += kChains * kLanes) {
    PLAIT_UNROLL for (int v = 0; v < kChains; ++v) {
      chains[v] = combine(chains[v], term(i + v * kLanes, Whole{}));
    }
  }
  Floats total = chains[0];
  PLAIT_UNROLL for (int v = 1; v < kChains; ++v) total = combine(total, chains[v]);
  for_each_vector(i, length, [&](int64_t at, auto extent) PLAIT_INLINE_LAMBDA {
    total = combine(total, or_else(term(at, extent), extent, neutral));
  });
  return total;
}

// A pointer or an index, moved on. Left to itself, the compiler gives each step of an unrolled loop
// a variable of its own, on the stack.
template <class Position>
PLAIT_INLINE Position advanced(Position position, int64_t step) {
  position += step;
  asm("" : "+r"(position));
  return position;
}

// Starts to bring `Bytes` into the cache, from some way past an address. They may lie in no array.
template <int Bytes>
PLAIT_INLINE void fetch_ahead(const void* address, int64_t distance) {
  PLAIT_UNROLL for (int line = 0; line < Bytes; line += 64) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch(
        reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(address) + distance + line));
  }
}

// ---- Arithmetic ----

// In all three NaN passes through.
#ifdef PLAIT_NEON
PLAIT_INLINE Floats at_least(Floats value, Floats low) {
  return Floats{vmaxq_f32(value.raw, low.raw)};
}
PLAIT_INLINE Floats at_most(Floats value, Floats high) {
  return Floats{vminq_f32(value.raw, high.raw)};
}
#else
// So it does in x86's instructions, when it is the second operand.
constexpr bool kSecondNanWins = HWY_ARCH_X86 && kLanes > 1 && HWY_TARGET != HWY_EMU128;

PLAIT_INLINE Floats at_least(Floats value, Floats low) {
  return kSecondNanWins ? hn::Max(low, value) : hn::IfThenElse(value < low, low, value);
}
PLAIT_INLINE Floats at_most(Floats value, Floats high) {
  return kSecondNanWins ? hn::Min(high, value) : hn::IfThenElse(value > high, high, value);
}
#endif
PLAIT_INLINE Floats clamp(Floats value, Floats low, Floats high) {
  return at_most(at_least(value, low), high);
}

PLAIT_INLINE auto is_finite(Floats value) { return hn::Abs(value) < splat(__builtin_inff()); }

// These keep a NaN on either side.
PLAIT_INLINE Floats larger(Floats a, Floats b) {
  return kIsNeon ? at_least(a, b) : hn::IfThenElse(hn::Eq(b, b), at_least(a, b), b);
}
PLAIT_INLINE Floats smaller(Floats a, Floats b) {
  return kIsNeon ? at_most(a, b) : hn::IfThenElse(hn::Eq(b, b), at_most(a, b), b);
}
PLAIT_INLINE Ints larger(Ints a, Ints b) { return hn::Max(a, b); }
PLAIT_INLINE Ints smaller(Ints a, Ints b) { return hn::Min(a, b); }

}  // namespace
}  // namespace plait::cpu
