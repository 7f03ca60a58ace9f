// The depthwise micro-kernels: some rows of output, a vector of channels at a time.
//
// A column of the window is read as words that span its rows, so an integer instruction covers two
// or four taps. For the common windows the kernel slides along the row with its weights in
// registers, reading each column once and adding it to every sum that is still open.
#pragma once

#include "backends/cpu/kernels/epilogue.h"

namespace plait::cpu {
namespace {

// One vector of channels. With int16 there are at most kWideTerms taps.
template <class T, int Depth>
struct DepthwiseChannels {
  using Vector = VectorOf<T>;

  PLAIT_INLINE DepthwiseChannels(const DepthwiseArgs& args, int64_t first)
      : channel(first),
        weights(static_cast<const WordOf<T>*>(args.weights) + channel * args.size * words(args)),
        bias(load(static_cast<const WordOf<T>*>(args.epilogue.initial) + channel)) {}

  PLAIT_INLINE static int64_t words(const DepthwiseArgs& args) {
    return (args.height + Depth - 1) / Depth;
  }
  PLAIT_INLINE static const std::byte* const* window_of(const DepthwiseArgs& args, int64_t row) {
    return args.windows + row * words(args) * Depth;
  }

  // An integer's bias cancels the zero point of every tap, so padding has to supply it.
  PLAIT_INLINE static Vector add_padding(const DepthwiseArgs& args, Vector sum, Vector weight) {
    if constexpr (sizeof(T) == 1) {
      return dot<Depth>(sum, repeated_word<Depth>(args.input_zero_point), weight);
    }
    return sum;
  }

  PLAIT_INLINE auto total(const DepthwiseArgs& args, Vector sum) const {
    if constexpr (kHasWideSums<T>) {
      return join_parts(sum, load(args.epilogue.initial_high + channel));
    } else {
      return sum;
    }
  }

  int64_t channel;
  const WordOf<T>* weights;
  Vector bias;
};

PLAIT_INLINE bool is_inside(const DepthwiseArgs& args, int64_t x) {
  return static_cast<uint64_t>(x) < static_cast<uint64_t>(args.input_width);
}

// For a square window. A dilation needs stride 1, and makes that many interleaved passes.
template <class T, int Depth, int Size, int Stride>
class SlidingWindow : public DepthwiseChannels<T, Depth> {
 public:
  PLAIT_INLINE SlidingWindow(const DepthwiseArgs& args, int64_t first) : Base(args, first) {
    PLAIT_UNROLL for (int i = 0; i < kHeld; ++i) held_[i] =
        load_weights<Depth>(this->weights + i * kLanes);
  }

  template <class Extent, class Finish>
  PLAIT_INLINE void compute(const DepthwiseArgs& args, const std::byte* const* window,
                            Extent extent, const Finish& finish) {
    PLAIT_UNROLL for (int y = 0; y < Size; ++y) {
      rows_[y] = reinterpret_cast<const T*>(window[y]) + this->channel;
    }
    for (int64_t phase = 0; phase < lesser(args.dilation, args.output_width); ++phase) {
      PLAIT_UNROLL for (Vector& sum : sums_) sum = this->bias;
      // The first steps only open sums.
      int64_t pixel = phase - (kOpen - 1) * args.dilation;
      int64_t x = pixel * Stride + (Size - Stride) * args.dilation - args.pad;
      for (; pixel < args.output_width; pixel += args.dilation) {
        PLAIT_UNROLL for (int tap = Size - Stride; tap < Size; ++tap, x += args.dilation) {
          add_column(args, x, tap, extent);
        }
        if (HWY_LIKELY(pixel >= 0)) finish(sums_[0], pixel);
        PLAIT_UNROLL for (int i = 0; i + 1 < kOpen; ++i) sums_[i] = sums_[i + 1];
        sums_[kOpen - 1] = this->bias;
      }
    }
  }

 private:
  using Base = DepthwiseChannels<T, Depth>;
  using Vector = VectorOf<T>;

  static constexpr int kWords = (Size + Depth - 1) / Depth;
  static constexpr int kOpen = (Size + Stride - 1) / Stride;
  // For inputs and the epilogue. NEON needs more, since it takes no operand from memory.
  static constexpr int kSpare = kIsNeon ? 12 : Depth == 1 ? 4 : 7;
  static constexpr int kHeld = lesser(Size * kWords, kRegisters - kOpen - kSpare);

  // Calls `add(sum, weight)` for the open sums, of which the first meets this column at `tap`.
  template <class Add>
  PLAIT_INLINE void for_each_sum(int tap, int word, const Add& add) {
    PLAIT_UNROLL for (int i = 0; i < kOpen; ++i) {
      const int index = (tap - i * Stride) * kWords + word;
      if (tap < i * Stride) continue;
      sums_[i] = add(sums_[i], index < kHeld ? held_[index]
                                             : load_weights<Depth>(this->weights + index * kLanes));
    }
  }

  template <class Extent>
  PLAIT_INLINE void add_column(const DepthwiseArgs& args, int64_t x, int tap, Extent extent) {
    if (HWY_UNLIKELY(!is_inside(args, x))) {
      PLAIT_UNROLL for (int word = 0; word < kWords; ++word) {
        for_each_sum(tap, word, [&](Vector sum, Vector weight) PLAIT_INLINE_LAMBDA {
          return Base::add_padding(args, sum, weight);
        });
      }
      return;
    }
    constexpr int kLastRows = Size - (kWords - 1) * Depth;
    const int64_t offset = x * args.channels;
    PLAIT_UNROLL for (int word = 0; word < kWords; ++word) {
      const T* const* rows = rows_ + word * Depth;
      const Vector input = word + 1 < kWords ? interleave<Depth, Depth>(rows, offset, extent)
                                             : interleave<Depth, kLastRows>(rows, offset, extent);
      for_each_sum(tap, word, [&](Vector sum, Vector weight) PLAIT_INLINE_LAMBDA {
        return word + 1 < kWords ? dot<Depth>(sum, input, weight)
                                 : dot<Depth, kLastRows>(sum, input, weight);
      });
    }
  }

  const T* rows_[Size];
  Vector held_[kHeld];
  Vector sums_[kOpen];
};

// For any window: a few pixels at a time, each reading its own columns.
template <class T, int Depth>
class AnyWindow : public DepthwiseChannels<T, Depth> {
 public:
  PLAIT_INLINE AnyWindow(const DepthwiseArgs& args, int64_t first) : Base(args, first) {}

  template <class Extent, class Finish>
  PLAIT_INLINE void compute(const DepthwiseArgs& args, const std::byte* const* window,
                            Extent extent, const Finish& finish) {
    for (int64_t pixel = 0; pixel < args.output_width; pixel += kPixels) {
      PLAIT_UNROLL for (Vector& sum : sums_) sum = this->bias;
      const WordOf<T>* next = this->weights;
      for (int64_t tap = 0; tap < args.size; ++tap) {
        const int64_t x = pixel * args.stride + tap * args.dilation - args.pad;
        for (int64_t y = 0; y < args.height; y += Depth, next += kLanes) {
          add_word(args, x, window + y, load_weights<Depth>(next), extent);
        }
      }
      PLAIT_UNROLL for (int p = 0; p < kPixels; ++p) {
        if (pixel + p >= args.output_width) continue;
        finish(sums_[p], pixel + p);
      }
    }
  }

 private:
  using Base = DepthwiseChannels<T, Depth>;
  using Vector = VectorOf<T>;

  static constexpr int kPixels = 6;

  template <class Extent>
  PLAIT_INLINE void add_word(const DepthwiseArgs& args, int64_t x, const std::byte* const* from,
                             Vector weight, Extent extent) {
    const T* rows[Depth];
    PLAIT_UNROLL for (int y = 0; y < Depth; ++y) rows[y] = reinterpret_cast<const T*>(from[y]);
    PLAIT_UNROLL for (int p = 0; p < kPixels; ++p, x += args.stride) {
      if (is_inside(args, x)) {
        const int64_t offset = x * args.channels + this->channel;
        sums_[p] = dot<Depth>(sums_[p], interleave<Depth, Depth>(rows, offset, extent), weight);
      } else {
        sums_[p] = Base::add_padding(args, sums_[p], weight);
      }
    }
  }

  Vector sums_[kPixels];
};

template <class T, class Window>
HWY_NOINLINE void depthwise_rows(const DepthwiseArgs& shared) {
  const DepthwiseArgs args = shared;  // a local copy, which no store can alias
  with_finish<T>(args.epilogue, [&](const auto& finish) PLAIT_INLINE_LAMBDA {
    for_each_vector(args.first_channel, args.end_channel,
                    [&](int64_t channel, auto extent) PLAIT_INLINE_LAMBDA {
                      Window window(args, channel);
                      for (int64_t row = 0; row < args.rows; ++row) {
                        window.compute(args, Window::window_of(args, row), extent,
                                       [&](auto sum, int64_t x) PLAIT_INLINE_LAMBDA {
                                         finish(window.total(args, sum),
                                                row * args.output_width + x, channel, extent);
                                       });
                      }
                    });
  });
}

template <class T, int Depth = kDepth<T>>
void depthwise(const DepthwiseArgs& args) {
  const auto is = [&](int size, int stride) {
    return args.height == size && args.size == size && args.stride == stride &&
           (stride == 1 || args.dilation == 1);
  };
  if (is(3, 1)) return depthwise_rows<T, SlidingWindow<T, Depth, 3, 1>>(args);
  if (is(3, 2)) return depthwise_rows<T, SlidingWindow<T, Depth, 3, 2>>(args);
  if (is(5, 1)) return depthwise_rows<T, SlidingWindow<T, Depth, 5, 1>>(args);
  if (is(5, 2)) return depthwise_rows<T, SlidingWindow<T, Depth, 5, 2>>(args);
  depthwise_rows<T, AnyWindow<T, Depth>>(args);
}

}  // namespace
}  // namespace plait::cpu
