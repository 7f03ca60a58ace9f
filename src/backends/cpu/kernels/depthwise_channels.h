// What the depthwise micro-kernels share. A column of the window is read as words that span its
// rows, so an integer instruction covers two or four taps.
#pragma once

#include "backends/cpu/kernels/epilogue.h"

namespace plait::cpu {
namespace {

// Some vectors of channels that follow each other. With int16 there are at most kWideTerms taps.
template <class T, int Depth, int Vectors>
struct DepthwiseChannels {
  using Vector = VectorOf<T>;

  PLAIT_INLINE DepthwiseChannels(const DepthwiseArgs& args, int64_t first)
      : channel(first),
        weights(static_cast<const WordOf<T>*>(args.weights) + channel * args.size * words(args)) {}

  PLAIT_INLINE static int64_t words(const DepthwiseArgs& args) {
    return (args.height + Depth - 1) / Depth;
  }
  PLAIT_INLINE static const std::byte* const* window_of(const DepthwiseArgs& args, int64_t row) {
    return args.windows + row * words(args) * Depth;
  }

  PLAIT_INLINE Vector bias(const DepthwiseArgs& args, int v) const {
    return load(static_cast<const WordOf<T>*>(args.epilogue.initial) + channel + v * kLanes);
  }

  // An integer's bias cancels the zero point of every tap, so padding has to supply it.
  PLAIT_INLINE static Vector add_padding(const DepthwiseArgs& args, Vector sum, Vector weight) {
    if constexpr (sizeof(T) == 1) {
      return dot<Depth>(sum, repeated_word<Depth>(args.input_zero_point), weight);
    }
    return sum;
  }

  // Several vectors are whole ones.
  template <class Extent, class Finish>
  PLAIT_INLINE void write(const DepthwiseArgs& args, const Vector (&sums)[Vectors], int64_t pixel,
                          Extent extent, const Finish& finish) const {
    const auto total = [&](int v) PLAIT_INLINE_LAMBDA {
      if constexpr (kHasWideSums<T>) {
        return join_parts(sums[v], load(args.epilogue.initial_high + channel + v * kLanes));
      } else {
        return sums[v];
      }
    };
    if constexpr (Vectors == 1) {
      finish(total(0), pixel, channel, extent);
    } else {
      finish.template run<Vectors>(total, pixel, channel, Part{kLanes});
    }
  }

  int64_t channel;
  const WordOf<T>* weights;  // of the first vector
};

}  // namespace
}  // namespace plait::cpu
