// Loads 16-bit floats as float32, and stores them rounded to the nearest. Highway 1.0's own
// conversions lose infinities and NaN, or truncate.
#pragma once

#include "backends/cpu/kernels/simd.h"

namespace plait::cpu {
namespace {

// An element of float16, and one of bfloat16.
using HalfBits = uint16_t;
enum class BrainBits : uint16_t {};

constexpr hn::Rebind<HalfBits, decltype(kInts)> kHalves;

template <class Extent = Whole>
PLAIT_INLINE Floats load(const HalfBits* from, Extent extent = {}) {
  const auto halves = load_lanes(kHalves, from, extent);
#if PLAIT_X86_BITS == 512
  return Floats{_mm512_maskz_cvtph_ps(0xffff, halves.raw)};
#elif defined(PLAIT_X86)
  return Floats{_mm256_cvtph_ps(halves.raw)};
#elif defined(PLAIT_NEON)
  return Floats{vcvt_f32_f16(vreinterpret_f16_u16(halves.raw))};
#else
  constexpr int32_t kRebias = (127 - 15) << 23;
  const Ints bits = hn::PromoteTo(kInts, halves);
  const Ints size = hn::And(bits, splat(0x7fff));
  const Ints normal = hn::ShiftLeft<13>(size) +
                      hn::IfThenElse(size < splat(0x7c00), splat(kRebias), splat(2 * kRebias));
  const Ints small = hn::BitCast(kInts, to_float(size) * splat(0x1p-24F));
  return hn::BitCast(kFloats, hn::Or(hn::ShiftLeft<16>(hn::Xor(bits, size)),
                                     hn::IfThenElse(size < splat(0x400), small, normal)));
#endif
}

PLAIT_INLINE Floats load(const BrainBits* from) {
  const auto halves = hn::LoadU(kHalves, reinterpret_cast<const uint16_t*>(from));
  return hn::BitCast(kFloats, hn::ShiftLeft<16>(hn::PromoteTo(kInts, halves)));
}

PLAIT_INLINE void store(Floats value, HalfBits* to, Whole /*extent*/) {
#if PLAIT_X86_BITS == 512
  const hn::Vec<decltype(kHalves)> halves{_mm512_maskz_cvtps_ph(0xffff, value.raw, 0)};
#elif defined(PLAIT_X86)
  const hn::Vec<decltype(kHalves)> halves{_mm256_cvtps_ph(value.raw, 0)};
#elif defined(PLAIT_NEON)
  const hn::Vec<decltype(kHalves)> halves{vreinterpret_u16_f16(vcvt_f16_f32(value.raw))};
#else
  // Adding a power of two leaves just the bits that float16 has, rounded, at the low end.
  const Floats size = hn::Min(hn::Abs(value), splat(65536.0F));
  const Ints exponent =
      hn::And(hn::BitCast(kInts, hn::Max(size, splat(0x1p-14F))), splat(0x7f800000));
  const Ints shift = exponent + splat(13 << 23);
  const Ints digits = hn::BitCast(kInts, size + hn::BitCast(kFloats, shift)) - shift;
  const Ints bits = hn::BitCast(kInts, value);
  const Ints magnitude = hn::And(bits, splat(0x7fffffff));
  const Ints special = hn::IfThenElse(magnitude > splat(0x7f800000), splat(0x7e00), splat(0x7c00));
  const Ints finite = hn::ShiftRight<13>(exponent - splat(113 << 23)) + digits;
  const auto halves =
      hn::DemoteTo(kHalves, hn::Or(hn::And(hn::ShiftRight<16>(bits), splat(0x8000)),
                                   hn::IfThenElse(magnitude < splat(0x7f800000), finite, special)));
#endif
  hn::StoreU(halves, kHalves, to);
}

// In the low half of each lane.
PLAIT_INLINE Ints to_bfloat16(Floats value) {
  const Ints bits = hn::BitCast(kInts, value);
  const Ints rounded = bits + splat(0x7fff) + hn::And(hn::ShiftRight<16>(bits), splat(1));
  const auto is_nan = hn::And(bits, splat(0x7fffffff)) > splat(0x7f800000);
  return hn::And(hn::ShiftRight<16>(hn::IfThenElse(is_nan, splat(0x7fc00000), rounded)),
                 splat(0xffff));
}

PLAIT_INLINE void store(Floats value, BrainBits* to, Whole /*extent*/) {
  const auto halves = hn::DemoteTo(kHalves, to_bfloat16(value));
  hn::StoreU(halves, kHalves, reinterpret_cast<uint16_t*>(to));
}

}  // namespace
}  // namespace plait::cpu
