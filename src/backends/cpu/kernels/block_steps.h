// Reads the panels of backends/panel_format.h, a step at a time.
#pragma once

#include "backends/cpu/kernels/block_table.h"
#include "backends/cpu/kernels/halves.h"

namespace plait::cpu {
namespace {

constexpr int kVectorBytes = 4 * kLanes;

// Calls `body.operator()<I>()` for each I below `Count`.
template <int Count, int I = 0, class Body>
PLAIT_INLINE void for_each_index(const Body& body) {
  if constexpr (I < Count) {
    body.template operator()<I>();
    for_each_index<Count, I + 1>(body);
  }
}

template <class T>
PLAIT_INLINE const T* as(const void* address) {
  return static_cast<const T*>(address);
}

PLAIT_INLINE Ints in_each_byte(uint32_t value) {
  return splat(static_cast<int32_t>(value * 0x01010101));
}

PLAIT_INLINE Ints load_unsigned(const std::byte* from) {
  return hn::PromoteTo(kInts,
                       hn::LoadU(hn::RebindToUnsigned<decltype(kNarrow)>(), as<uint8_t>(from)));
}

template <int Place>
PLAIT_INLINE Ints byte_of(Ints words) {
#if HWY_TARGET == HWY_SCALAR || defined(PLAIT_SSE2)
  return hn::And(hn::ShiftRight<8 * Place>(words), splat(0xff));
#else
  // An index with its top bit set gives zero.
  const Ints sources =
      hn::And(hn::ShiftLeft<2>(hn::Iota(kInts, 0)), splat(15)) + splat(~0xff | Place);
  return hn::BitCast(
      kInts, hn::TableLookupBytesOr0(hn::BitCast(kBytes, words), hn::BitCast(kBytes, sources)));
#endif
}

// Each byte, which is below 16, becomes that entry of the table.
PLAIT_INLINE Ints look_up_levels(const uint8_t* table, Ints indices) {
#if HWY_TARGET == HWY_SCALAR
  uint32_t word = 0;
  for (int shift = 0; shift < 32; shift += 8)
    word |= uint32_t{table[indices.raw >> shift & 15]} << shift;
  return splat(static_cast<int32_t>(word));
#else
  return hn::BitCast(
      kInts, hn::TableLookupBytes(hn::LoadDup128(kBytes, table), hn::BitCast(kBytes, indices)));
#endif
}

// The codes of one step.
template <Codes Kind, int Step>
struct StepCodes {
  static constexpr bool kAreFloats = Kind == Codes::float16 || Kind == Codes::bfloat16;
  static constexpr int kBits = kCodeBits[static_cast<int>(Kind)];
  static constexpr int kCentre = kCodeCentres[static_cast<int>(Kind)];
  static constexpr int kInputs = Step;
  static constexpr int kWords = Step / 4;
  static constexpr int kStoredBytes = Step * kBits / 8 * kLanes;
  static constexpr bool kIsBfloat16 = Kind == Codes::bfloat16;

  const std::byte* data;
  const uint8_t* levels;

  // The levels of four inputs, as unsigned bytes.
  template <int Word>
  PLAIT_INLINE Ints word() const {
    if constexpr (Kind == Codes::levels) {
      return look_up_levels(levels, field<Word, 4, 0>(data));
    } else if constexpr (kBits == 5 || kBits == 6) {
      return hn::Or(field<Word, 4, 0>(data),
                    field<Word, kBits - 4, 4>(data + kWords / 2 * kVectorBytes));
    } else {
      return field<Word, kBits, 0>(data);
    }
  }

 private:
  // A word's bits in a plane, moved to start at bit `Low` of each byte.
  template <int Word, int Bits, int Low>
  static PLAIT_INLINE Ints field(const std::byte* plane) {
    constexpr int kVectors = kWords * Bits / 8;
    constexpr int kShift = Word / kVectors * Bits - Low;
    Ints bits = load(as<int32_t>(plane) + Word % kVectors * kLanes);
    if constexpr (kShift > 0) bits = hn::ShiftRight<kShift>(bits);
    if constexpr (kShift < 0) bits = hn::ShiftLeft<-kShift>(bits);
    return Bits == 8 ? bits : hn::And(bits, in_each_byte(((1U << Bits) - 1) << Low));
  }
};

// The commonest formats have a scale for each step, and nothing else. Testing for the rest would
// take as long as the arithmetic.
inline bool is_simple(const PanelFormat& format) {
  return format.is_centred && format.group_steps == 1 && !format.has_parts;
}

// Such a format, with constants that the compiler can fold.
PLAIT_INLINE PanelFormat simple_format(PanelFormat format) {
  format.has_offsets = format.has_zero_points = format.has_parts = false;
  format.is_centred = true;
  format.group_steps = 1;
  format.part_bytes = 0;
  return format;
}

// real = (level - zero_point) * scale + offset
struct Factors {
  Floats scale;
  Floats offset;
  Ints zero_point;

  // real = (level - centre) * scale + this
  PLAIT_INLINE Floats shift(int centre) const {
    return hn::MulAdd(to_float(splat(centre) - zero_point), scale, offset);
  }
};

PLAIT_INLINE Factors group_factors(const PanelFormat& format, const std::byte* at) {
  const auto next = [&]() PLAIT_INLINE_LAMBDA {
    const Floats factor = format.has_wide_scales ? load(as<float>(at)) : load(as<HalfBits>(at));
    at += format.has_wide_scales ? kVectorBytes : kVectorBytes / 2;
    return factor;
  };
  const Floats scale = next();
  const Floats offset = format.has_offsets ? next() : splat(0.0F);
  return {scale, offset, format.has_zero_points ? load_unsigned(at) : splat(format.zero_point)};
}

PLAIT_INLINE Factors with_parts(const PanelFormat& format, Factors factors, const std::byte* at) {
  if (!format.has_parts) return factors;
  factors.scale = factors.scale * to_float(load(as<int8_t>(at)));
  if (format.has_offsets) factors.offset = factors.offset * to_float(load_unsigned(at + kLanes));
  return factors;
}

// Goes through `Count` panels abreast, and calls `visit(panel, step, codes, factors)`. They are
// `apart` bytes from each other.
template <class Step, int Count, class Visit>
PLAIT_INLINE void for_each_step(const PanelFormat& format, const std::byte* at, int64_t apart,
                                const Visit& visit) {
  for (int64_t step = 0; step < format.steps;) {
    Factors groups[Count];
    PLAIT_UNROLL for (int p = 0; p < Count; ++p) {
      groups[p] = Step::kAreFloats ? Factors{} : group_factors(format, at + p * apart);
    }
    at += format.group_bytes * kLanes;
    const int64_t end = lesser(step + format.group_steps, format.steps);
    do {
      PLAIT_UNROLL for (int p = 0; p < Count; ++p) {
        const std::byte* const own = at + p * apart;
        visit(p, step, Step{own + format.part_bytes * kLanes, format.levels},
              with_parts(format, groups[p], own));
      }
      at += format.part_bytes * kLanes + Step::kStoredBytes;
    } while (++step < end);
  }
}

}  // namespace
}  // namespace plait::cpu
