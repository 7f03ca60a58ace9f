// Prepares int8 activations for the product kernel: once for a band, not once for each panel.
#pragma once

#include "backends/cpu/kernels/dots.h"

namespace plait::cpu {
namespace {

inline void flip_sign(const void* input, void* output, int64_t count) {
  const auto* from = static_cast<const uint8_t*>(input);
  auto* to = static_cast<uint8_t*>(output);
  for_each_vector<kByteLanes>(0, count, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
    const auto flipped = hn::Xor(load_lanes(kBytes, from + i, extent), hn::Set(kBytes, 0x80));
    store_lanes(kBytes, flipped, to + i, extent);
  });
}

inline void widen(const int8_t* input, void* output, int64_t count) {
  static constexpr Lanes<int16_t> kWide;
  static constexpr hn::Rebind<int8_t, decltype(kWide)> kHalf;
  auto* to = static_cast<int16_t*>(output);
  for_each_vector<hn::MaxLanes(kWide)>(0, count, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
    store_lanes(kWide, hn::PromoteTo(kWide, load_lanes(kHalf, input + i, extent)), to + i, extent);
  });
}

inline void stage(const int8_t* input, void* staged, int64_t count) {
  if (kByteDepth == 2) return widen(input, staged, count);
  if (kByteOffset != 0) return flip_sign(input, staged, count);
  __builtin_memcpy(staged, input, count);
}

// Signed bytes are summed with 128 added, which also counts for the zeros that fill a last vector.
inline void window_sums(const ProductArgs& args, int64_t length, int32_t* sums) {
  constexpr Lanes<uint64_t> kTotals;
  constexpr uint8_t kAdded = 128 - kByteOffset;
  const int64_t excess =
      args.segments * ((length + kByteLanes - 1) / kByteLanes) * kByteLanes * kAdded;
  for (int64_t pixel = 0; pixel < args.pixels; ++pixel) {
    auto total = hn::Zero(kTotals);
    for (int64_t segment = 0; segment < args.segments; ++segment) {
      const auto* bytes = reinterpret_cast<const uint8_t*>(args.input) + args.pixel_offsets[pixel] +
                          args.segment_offsets[segment];
      for_each_vector<kByteLanes>(0, length, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
        total = total + hn::SumsOf8(hn::Xor(load_lanes(kBytes, bytes + i, extent),
                                            hn::Set(kBytes, kAdded)));
      });
    }
    sums[pixel] = static_cast<int32_t>(hn::GetLane(hn::SumOfLanes(kTotals, total)) - excess);
  }
}

}  // namespace
}  // namespace plait::cpu
