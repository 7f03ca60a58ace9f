// Rounds a row of input to 8 bits, with a scale for each step.
#pragma once

#include "backends/cpu/kernels/block_dots.h"
#include "backends/cpu/kernels/numbers.h"

namespace plait::cpu {
namespace {

template <int Inputs>
constexpr int kRoundedBytes = sizeof(RoundedStep) + Inputs;

// Gives the largest absolute value, which is NaN if one is.
template <int Inputs, int Centre>
PLAIT_INLINE float round_step(const float* x, std::byte* to) {
  constexpr int kVectors = Inputs / kLanes;
  // Two sums share a word, so that one pass across the lanes gives both.
  static constexpr int32_t kHalfOfWord[] = {1, 1, 65536, 65536, 1, 1, 65536, 65536,
                                            1, 1, 65536, 65536, 1, 1, 65536, 65536};
  Ints bits = splat(0);  // as integers, absolute values keep their order
  PLAIT_UNROLL for (int v = 0; v < kVectors; ++v) {
    bits = hn::Max(bits, hn::BitCast(kInts, hn::Abs(load(x + v * kLanes))));
  }
  const Floats largest = hn::BitCast(kFloats, hn::MaxOfLanes(kInts, bits));
  const Floats factor = splat(127.0F) / at_least(largest, splat(0x1p-120F));
  Ints sums = splat(0);
  PLAIT_UNROLL for (int v = 0; v < kVectors; ++v) {
    const Floats shifted = hn::MulAdd(load(x + v * kLanes), factor, splat(kRoundingShift));
    const Ints codes = hn::BitCast(kInts, shifted) - splat(kRoundingShiftBits);
    store(codes, reinterpret_cast<int8_t*>(to + sizeof(RoundedStep)) + v * kLanes, Whole{});
    sums = sums + (kLanes >= 4 ? codes : codes * load(kHalfOfWord + v % 4));
  }
  const int32_t both =
      hn::GetLane(hn::SumOfLanes(kInts, kLanes >= 4 ? sums * load(kHalfOfWord) : sums));
  const int32_t first = static_cast<int16_t>(both);
  const int32_t last = (both - first) >> 16;
  const float scale = hn::GetLane(largest) * (1.0F / 127);
  *reinterpret_cast<RoundedStep*>(to) = {scale, scale * static_cast<float>(first + last),
                                         Dots<Centre>::start_of(first, last)};
  return hn::GetLane(largest);
}

template <int Inputs, int Centre>
bool round_row(const float* row, int64_t length, std::byte* rounded, int64_t pitch) {
  bool is_ordinary = true;
  for (int64_t done = 0; done < length; done += Inputs, rounded += pitch) {
    const float* x = row + done;
    float padded[Inputs];
    if (HWY_UNLIKELY(length - done < Inputs)) {
      for (int i = 0; i < Inputs; ++i) padded[i] = i < length - done ? x[i] : 0;
      x = padded;
    }
    const float largest = round_step<Inputs, Centre>(x, rounded);
    is_ordinary &= largest == 0 || (largest > 0x1p-80F && largest < 0x1p80F);
  }
  return is_ordinary;
}

}  // namespace
}  // namespace plait::cpu
