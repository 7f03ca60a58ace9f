// The depthwise micro-kernel for integers and the common windows. Words take work to make, so it
// slides along the row with its weights in registers, reading each column once and adding it to
// every sum that is still open.
#pragma once

#include "backends/cpu/kernels/depthwise_channels.h"

namespace plait::cpu {
namespace {

// For a square window. A dilation needs stride 1, and makes that many interleaved passes.
template <class T, int Depth, int Size, int Stride, int Vectors>
class SlidingWindow : public DepthwiseChannels<T, Depth, Vectors> {
 public:
  PLAIT_INLINE SlidingWindow(const DepthwiseArgs& args, int64_t first) : Base(args, first) {
    PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) biases_[v] = this->bias(args, v);
    PLAIT_UNROLL for (int i = 0; i < kHeld; ++i) held_[i] =
        load_weights<Depth>(this->weights + i * kLanes);
  }

  template <class Extent, class Finish>
  PLAIT_INLINE void compute(const DepthwiseArgs& args, int64_t row, Extent extent,
                            const Finish& finish) {
    const std::byte* const* window = Base::window_of(args, row);
    PLAIT_UNROLL for (int y = 0; y < Size; ++y) {
      rows_[y] = reinterpret_cast<const T*>(window[y]) + this->channel;
    }
    for (int64_t phase = 0; phase < lesser(args.dilation, args.output_width); ++phase) {
      PLAIT_UNROLL for (int i = 0; i < kOpen; ++i) assign(sums_[i], biases_);
      // The first steps only open sums.
      int64_t pixel = phase - (kOpen - 1) * args.dilation;
      int64_t x = pixel * Stride + (Size - Stride) * args.dilation - args.pad;
      for (; pixel < args.output_width; pixel += args.dilation) {
        PLAIT_UNROLL for (int tap = Size - Stride; tap < Size; ++tap, x += args.dilation) {
          add_column(args, x, tap, extent);
        }
        if (HWY_LIKELY(pixel >= 0)) {
          this->write(args, sums_[0], row * args.output_width + pixel, extent, finish);
        }
        PLAIT_UNROLL for (int i = 0; i + 1 < kOpen; ++i) assign(sums_[i], sums_[i + 1]);
        assign(sums_[kOpen - 1], biases_);
      }
    }
  }

 private:
  using Base = DepthwiseChannels<T, Depth, Vectors>;

  static constexpr int kWords = (Size + Depth - 1) / Depth;
  static constexpr int kOpen = (Size + Stride - 1) / Stride;
  // For inputs and the epilogue. NEON needs more, since it takes no operand from memory.
  static constexpr int kSpare = kIsNeon ? 11 + Vectors : 7;
  static constexpr int kHeld =
      lesser(Vectors * Size * kWords, kRegisters - Vectors * kOpen - kSpare);

  PLAIT_INLINE static void assign(Ints (&to)[Vectors], const Ints (&from)[Vectors]) {
    PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) to[v] = from[v];
  }

  // Calls `add(sum, v, weight)` for the open sums, of which the first meets this column at `tap`.
  template <class Add>
  PLAIT_INLINE void for_each_sum(int tap, int word, const Add& add) {
    PLAIT_UNROLL for (int i = 0; i < kOpen; ++i) {
      if (tap < i * Stride) continue;
      PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
        const int index = (v * Size + tap - i * Stride) * kWords + word;
        sums_[i][v] =
            add(sums_[i][v], v,
                index < kHeld ? held_[index] : load_weights<Depth>(this->weights + index * kLanes));
      }
    }
  }

  template <int Rows, class Extent>
  PLAIT_INLINE void add_word(int64_t offset, int tap, int word, Extent extent) {
    Ints inputs[Vectors];
    interleave<Depth, Rows>(rows_ + word * Depth, offset, extent, inputs);
    for_each_sum(tap, word, [&](Ints sum, int v, Ints weight) PLAIT_INLINE_LAMBDA {
      return dot<Depth, Rows>(sum, inputs[v], weight);
    });
  }

  template <class Extent>
  PLAIT_INLINE void add_column(const DepthwiseArgs& args, int64_t x, int tap, Extent extent) {
    if (HWY_UNLIKELY(static_cast<uint64_t>(x) >= static_cast<uint64_t>(args.input_width))) {
      PLAIT_UNROLL for (int word = 0; word < kWords; ++word) {
        for_each_sum(tap, word, [&](Ints sum, int /*v*/, Ints weight) PLAIT_INLINE_LAMBDA {
          return Base::add_padding(args, sum, weight);
        });
      }
      return;
    }
    const int64_t offset = x * args.channels;
    PLAIT_UNROLL for (int word = 0; word + 1 < kWords; ++word) {
      add_word<Depth>(offset, tap, word, extent);
    }
    add_word<Size - (kWords - 1) * Depth>(offset, tap, kWords - 1, extent);
  }

  const T* rows_[Size];
  Ints biases_[Vectors];
  Ints held_[kHeld];
  Ints sums_[kOpen][Vectors];
};

// NEON's vectors are short, and it reads and narrows several for little more than one costs. More
// than these would run it out of registers.
constexpr int sliding_vectors(int depth, int size) {
  if (!kIsNeon) return 1;
  if (size == 3) return depth;
  return depth / 2;
}

// From `channel` on. Several vectors at a time leave the last channels to single ones.
template <class T, int Depth, int Size, int Stride, int Vectors = sliding_vectors(Depth, Size)>
HWY_NOINLINE void slide_windows(const DepthwiseArgs& shared, int64_t channel) {
  const DepthwiseArgs args = shared;  // a local copy, which no store can alias
  with_finish<T>(args.epilogue, [&](const auto& finish) PLAIT_INLINE_LAMBDA {
    const auto slide = [&](int64_t first, auto extent) PLAIT_INLINE_LAMBDA {
      SlidingWindow<T, Depth, Size, Stride, Vectors> window(args, first);
      for (int64_t row = 0; row < args.rows; ++row) window.compute(args, row, extent, finish);
    };
    if constexpr (Vectors == 1) {
      for_each_vector(channel, args.end_channel, slide);
    } else {
      for (; channel + Vectors * kLanes <= args.end_channel; channel += Vectors * kLanes) {
        slide(channel, Whole{});
      }
    }
  });
  if constexpr (Vectors > 1) {
    if (channel < args.end_channel) slide_windows<T, Depth, Size, Stride, 1>(shared, channel);
  }
}

}  // namespace
}  // namespace plait::cpu
