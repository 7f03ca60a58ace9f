// The matrix-product micro-kernel, for convolutions and fully connected layers of all types.
//
// A tile of pixels by channels stays in registers while the kernel walks each pixel's window where
// it lies, so there is no im2col copy. Each step broadcasts one word of every pixel against one row
// of the panel. Floats and integers differ only in what `dot` does with a word.
#pragma once

#include "backends/cpu/kernels/epilogue.h"

namespace plait::cpu {
namespace {

template <class T>
constexpr int kPanelVectors = kRegisters > 16  ? 4
                              : kDepth<T> == 2 ? 2
                                               : 3;

// As many as leave registers for a row of weights and a broadcast. Beyond eight, the pixels'
// addresses would no longer fit in the general registers.
template <class T>
constexpr int tile_pixels(int vectors) {
  const int temporaries = kDepth<T> == 2 ? 2 : 1;
  return lesser(8, (kRegisters - vectors - temporaries) / vectors);
}

template <class Word>
PLAIT_INLINE auto broadcast_word(const std::byte* from) {
  Word word;
  __builtin_memcpy(&word, from, sizeof word);
  return splat(word);
}

// Brings whatever follows a panel into the cache, a little with each word, so that the next panel
// is there when this one is done. Otherwise its first tile would wait for all of it.
class Lookahead {
 public:
  Lookahead(const ProductArgs& args, int row_bytes, int tile_pixels)
      : next_(reinterpret_cast<uintptr_t>(args.panel) + args.segments * args.words * row_bytes),
        step_(lesser(64, 1 + static_cast<uint32_t>(row_bytes * tile_pixels) /
                                 static_cast<uint32_t>(args.pixels))) {}

  PLAIT_INLINE void fetch() {
    __builtin_prefetch(reinterpret_cast<const void*>(next_), 0,
                       2);  // NOLINT(performance-no-int-to-ptr)
    next_ += step_;
  }

 private:
  uintptr_t next_;  // may lie outside any array
  uintptr_t step_;
};

template <class T, int Pixels, int Vectors>
struct ProductTile {
  using Word = WordOf<T>;

  VectorOf<T> sums[Pixels][Vectors];
  Ints high[Pixels][Vectors];  // int16 only, and seldom touched

  PLAIT_INLINE void start(const ProductArgs& args, int64_t pixel) {
    const Word* initial = static_cast<const Word*>(args.epilogue.initial) + args.channel;
    PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
      const auto bias = load(initial + v * kLanes);
      PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) sums[p][v] = bias;
      if constexpr (kHasWideSums<T>) {
        const Ints bias_high = load(args.epilogue.initial_high + args.channel + v * kLanes);
        PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) high[p][v] = bias_high;
      }
    }
    if constexpr (kDepth<T> == 4) {
      if (args.window_sums == nullptr) return;
      PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
        const Ints zero_points = load(args.weight_zero_points + args.channel + v * kLanes);
        PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) {
          sums[p][v] = sums[p][v] - zero_points * splat(args.window_sums[pixel + p]);
        }
      }
    }
  }

  PLAIT_INLINE void accumulate(const ProductArgs& args, int64_t pixel, Lookahead& ahead) {
    const std::byte* windows[Pixels];
    PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) {
      windows[p] = args.input + args.pixel_offsets[pixel + p];
    }
    const Word* panel = static_cast<const Word*>(args.panel);
    int64_t room = kWideTerms / 2;  // in words
    int64_t segment = 0;
    do {
      int64_t offset = args.segment_offsets[segment];
      int64_t left = args.words;
      do {
        const int64_t words = kHasWideSums<T> ? lesser(left, room) : left;
        const Word* const end = panel + words * Vectors * kLanes;
        do {
          add_word(windows, offset, panel);
          if constexpr (Vectors > 1) ahead.fetch();
          offset += sizeof(Word);
          panel += Vectors * kLanes;
        } while (panel != end);
        left -= words;
        if constexpr (kHasWideSums<T>) room = make_room(room - words);
      } while (left > 0);
    } while (++segment < args.segments);
  }

  PLAIT_INLINE int64_t make_room(int64_t room) {
    if (HWY_LIKELY(room > 0)) return room;
    PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) {
      PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) carry(sums[p][v], high[p][v]);
    }
    return kWideTerms / 2;
  }

  PLAIT_INLINE void add_word(const std::byte* const* windows, int64_t offset, const Word* row) {
    VectorOf<T> weights[Vectors];
    PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) weights[v] = load(row + v * kLanes);
    PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) {
      const auto input = broadcast_word<Word>(windows[p] + offset);
      PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
        sums[p][v] = dot<kDepth<T>>(sums[p][v], input, weights[v]);
      }
    }
  }

  PLAIT_INLINE auto total(int p, int v) const {
    if constexpr (kHasWideSums<T>) {
      return join_parts(sums[p][v], high[p][v]);
    } else {
      return sums[p][v];
    }
  }

  PLAIT_INLINE void write(const ProductArgs& args, int64_t pixel) const {
    constexpr int kLast = Vectors - 1;
    const int64_t channel = args.channel;
    const Part last{static_cast<int>(args.channels - kLast * kLanes)};
    with_finish<T>(args.epilogue, [&](const auto& finish) PLAIT_INLINE_LAMBDA {
      PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) {
        finish.template run<Vectors>([&](int v) PLAIT_INLINE_LAMBDA { return total(p, v); },
                                     pixel + p, channel, last);
      }
    });
  }
};

// Covers the pixels from `pixel` on with tiles of this height, and what remains with lower ones.
template <class T, int Pixels, int Vectors>
HWY_NOINLINE void product_tiles(const ProductArgs& args, int64_t pixel, Lookahead ahead) {
  for (; pixel + Pixels <= args.pixels; pixel += Pixels) {
    ProductTile<T, Pixels, Vectors> tile;
    tile.start(args, pixel);
    tile.accumulate(args, pixel, ahead);
    tile.write(args, pixel);
  }
  if constexpr (Pixels > 1) {
    if (pixel < args.pixels) product_tiles<T, Pixels / 2, Vectors>(args, pixel, ahead);
  }
}

template <class T, int Vectors = kPanelVectors<T>>
void product(const ProductArgs& args) {
  if constexpr (Vectors > 1) {
    if (args.channels <= (Vectors - 1) * kLanes) return product<T, Vectors - 1>(args);
  }
  constexpr int kPixels = tile_pixels<T>(Vectors);
  if (args.pixels == 0) return;
  product_tiles<T, kPixels, Vectors>(args, 0, {args, Vectors * kByteLanes, kPixels});
}

}  // namespace
}  // namespace plait::cpu
