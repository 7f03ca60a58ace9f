// Gives Highway 1.0.3 a target for SSE2 alone, which is all that x86-64 promises. Later versions
// have one of their own. simd.h includes this before Highway.
//
// Highway's lowest x86 target is SSSE3, of whose additions it needs only the few that are replaced
// here. The compiler is never told that it may use SSSE3, so any other would fail to compile.
#pragma once

#include <hwy/base.h>
#include <hwy/detect_targets.h>

#if defined(__SSE2__) && !defined(__SSSE3__)
#define PLAIT_SSE2
#endif

#if defined(PLAIT_SSE2) && !defined(HWY_SSE2)

#include <tmmintrin.h>

#undef HWY_BASELINE_TARGETS
#define HWY_BASELINE_TARGETS HWY_SSSE3
#undef HWY_PUSH_ATTRIBUTES
#define HWY_PUSH_ATTRIBUTES(targets)
#undef HWY_POP_ATTRIBUTES
#define HWY_POP_ATTRIBUTES

namespace plait::sse2 {
namespace {

template <class Lane>
inline __m128i absolute(__m128i value) {
  using Vector [[gnu::vector_size(16)]] = Lane;
  const auto lanes = reinterpret_cast<Vector>(value);
  return reinterpret_cast<__m128i>(lanes < 0 ? -lanes : lanes);
}

// This one is slow, so the kernels avoid it.
[[gnu::noinline]] inline __m128i shuffle_bytes(__m128i table, __m128i indices) {
  using Bytes [[gnu::vector_size(16)]] = int8_t;
  const auto from = reinterpret_cast<Bytes>(table);
  const auto sources = reinterpret_cast<Bytes>(indices);
  Bytes found{};
  for (int i = 0; i < 16; ++i) found[i] = from[sources[i] & 15];
  return reinterpret_cast<__m128i>(found & (sources >= 0));
}

}  // namespace
}  // namespace plait::sse2

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#define _mm_abs_epi8 ::plait::sse2::absolute<int8_t>
#define _mm_abs_epi16 ::plait::sse2::absolute<int16_t>
#define _mm_abs_epi32 ::plait::sse2::absolute<int32_t>
#define _mm_shuffle_epi8 ::plait::sse2::shuffle_bytes
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

#endif
