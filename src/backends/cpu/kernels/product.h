// The matrix-product micro-kernel, for convolutions and fully connected layers of all types.
//
// A tile of pixels by channels stays in registers while the kernel walks each pixel's window where
// it lies, so there is no im2col copy. Floats and integers differ only in what a step does with a
// word, and the steps are all that an architecture has to bring: its file defines TileSums, the
// tile's shape, and how many words a step takes.
#pragma once

#include "backends/cpu/kernels/epilogue.h"
#include "backends/cpu/kernels/lookahead.h"

#ifdef PLAIT_NEON
#include "backends/cpu/kernels/tile_neon.h"
#else
#include "backends/cpu/kernels/tile_broadcast.h"
#endif

namespace plait::cpu {
namespace {

// The end of a dynamic product's tile. One loop serves every height, which keeps the code small.
template <int Vectors>
HWY_NOINLINE void write_reals(const ProductArgs& args, const Ints (*sums)[Vectors], int64_t pixel,
                              int pixels, Part last) {
  const Finish<float, RealResults> finish(args.epilogue);
  const int64_t channel = args.channel;
  for (int p = 0; p < pixels; ++p) {
    finish.run<Vectors>([&](int v) PLAIT_INLINE_LAMBDA { return sums[p][v]; }, pixel + p, channel,
                        last);
  }
}

template <class T, int Pixels, int Vectors>
struct ProductTile : TileSums<T, Pixels, Vectors> {
  using Word = WordOf<T>;
  using TileSums<T, Pixels, Vectors>::sums;

  // A float tile of one pixel waits on its own sums, so what six leave is covered by 4 and 2 first.
  static constexpr int kLowerTile = Pixels == 6 && !kIsQuantized<T> ? 4 : Pixels / 2;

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
    this->swap_order();
    do {
      int64_t offset = args.segment_offsets[segment];
      int64_t left = args.words;
      do {
        const int64_t words = kHasWideSums<T> ? lesser(left, room) : left;
        const int64_t odd = words & (kStepWords<T> - 1);
        if (kStepWords<T> == 1 || odd < words)
          add_words<kStepWords<T>>(words - odd, windows, offset, panel, ahead);
        if (odd > 0) add_words<1>(odd, windows, offset, panel, ahead);
        left -= words;
        if constexpr (kHasWideSums<T>) room = make_room(room - words);
      } while (left > 0);
    } while (++segment < args.segments);
    this->swap_order();
  }

  // At least one step.
  template <int Step>
  PLAIT_INLINE void add_words(int64_t words, const std::byte* const* windows, int64_t& offset,
                              const Word*& panel, Lookahead& ahead) {
    const Word* const end = panel + words * Vectors * kLanes;
    do {
      this->template add<Step>(windows, offset, panel);
      if constexpr (Vectors > 1 && Step == kStepWords<T>) ahead.fetch();
      offset += Step * sizeof(Word);
      panel += Step * Vectors * kLanes;
    } while (panel != end);
  }

  PLAIT_INLINE int64_t make_room(int64_t room) {
    if (HWY_LIKELY(room > 0)) return room;
    PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) {
      PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) carry(sums[p][v], high[p][v]);
    }
    return kWideTerms / 2;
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
    if constexpr (sizeof(T) == 1) {
      if (args.epilogue.real_bias != nullptr) {
        Ints copy[Pixels][Vectors];
        PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) {
          PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) copy[p][v] = sums[p][v];
        }
        return write_reals<Vectors>(args, copy, pixel, Pixels, last);
      }
    }
    with_finish<T>(args.epilogue, [&](const auto& finish) PLAIT_INLINE_LAMBDA {
      PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) {
        finish.template run<Vectors>([&](int v) PLAIT_INLINE_LAMBDA { return total(p, v); },
                                     pixel + p, channel, last);
      }
    });
  }
};

// Covers the pixels from `pixel` on with tiles of this height, and what remains with lower ones.
template <class T, int Pixels, int Vectors, template <class, int, int> class Tile>
HWY_NOINLINE void product_tiles(const ProductArgs& args, int64_t pixel, Lookahead ahead) {
  for (; pixel + Pixels <= args.pixels; pixel += Pixels) {
    Tile<T, Pixels, Vectors> tile;
    tile.start(args, pixel);
    tile.accumulate(args, pixel, ahead);
    tile.write(args, pixel);
  }
  if constexpr (Pixels > 1) {
    if (pixel < args.pixels)
      product_tiles<T, Tile<T, Pixels, Vectors>::kLowerTile, Vectors, Tile>(args, pixel, ahead);
  }
}

// A lone pixel uses each weight once, so it waits for memory. An x86 core fetches a third more when
// it follows two streams, and is left to prefetch them itself. So the panel's halves go abreast.
template <int Vectors>
HWY_NOINLINE void product_of_one_pixel(const ProductArgs& args) {
  constexpr int64_t kRow = Vectors * kLanes;
  ProductTile<float, 1, Vectors> first;
  TileSums<float, 1, Vectors> second;
  first.start(args, 0);
  PLAIT_UNROLL for (Floats& sum : second.sums[0]) sum = splat(0.0F);
  const std::byte* const window = args.input + args.pixel_offsets[0] + args.segment_offsets[0];
  const auto add = [&](auto& tile, int64_t word) PLAIT_INLINE_LAMBDA {
    tile.template add<1>(&window, word * int64_t{sizeof(float)},
                         static_cast<const float*>(args.panel) + word * kRow);
  };
  const int64_t half = args.words / 2;
  for (int64_t word = 0; word < half; ++word) {
    add(first, word);
    add(second, half + word);
  }
  if (args.words % 2 != 0) add(second, 2 * half);
  PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) first.sums[0][v] += second.sums[0][v];
  first.write(args, 0);
}

template <class T, int Vectors = kPanelVectors<T>,
          template <class, int, int> class Tile = ProductTile>
void product(const ProductArgs& args) {
  if constexpr (Vectors > 1) {
    if (args.channels <= (Vectors - 1) * kLanes) return product<T, Vectors - 1, Tile>(args);
  }
  constexpr int kPixels = tile_pixels<T>(Vectors);
  if (args.pixels == 0) return;
  if constexpr (!kIsQuantized<T> && !kIsNeon) {
    constexpr int64_t kLongPanel = 256;  // in words
    if (args.pixels == 1 && args.segments == 1 && args.words >= kLongPanel) {
      return product_of_one_pixel<Vectors>(args);
    }
  }
  product_tiles<T, kPixels, Vectors, Tile>(args, 0,
                                           {args, Vectors * kByteLanes, kPixels, kStepWords<T>});
}

}  // namespace
}  // namespace plait::cpu
