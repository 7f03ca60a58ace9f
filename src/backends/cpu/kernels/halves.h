// Loads 16-bit floats as float32. Highway 1.0's own conversion loses infinities and NaN.
#pragma once

#include "backends/cpu/kernels/simd.h"

namespace plait::cpu {
namespace {

// An element of float16.
using HalfBits = uint16_t;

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

PLAIT_INLINE Floats load_bfloat16(const uint16_t* from) {
  return hn::BitCast(kFloats, hn::ShiftLeft<16>(hn::PromoteTo(kInts, hn::LoadU(kHalves, from))));
}

}  // namespace
}  // namespace plait::cpu
