// An int8 product for AVX2 that needs half the multiplies, where the weights are mostly small.
//
// vpmaddubsw multiplies twice as many values as vpmaddwd, but only into 16 bits. An input is at
// most 255, so those hold any sum whose positive weights, and whose negative ones, add up to at
// most 128. Packing therefore cuts a panel's words into runs within which that is true of every
// lane. The kernel adds up a run in 16 bits and then moves it to the 32-bit sums. The result is
// always exact: the weights decide only how fast it comes.
#pragma once

#include "backends/cpu/kernels/product.h"

namespace plait::cpu {
namespace {

constexpr int kRunVectors = 2;
constexpr int kLongestRun = 255;
// In place of a run's length: one word that could overflow even on its own.
constexpr uint8_t kHeavyWord = 0;

constexpr Lanes<int16_t> kHalfWords;
using Shorts = hn::Vec<decltype(kHalfWords)>;

PLAIT_INLINE Shorts pair_sums(Ints inputs, Ints weights) {
  return Shorts{PLAIT_X86(maddubs_epi16)(inputs.raw, weights.raw)};
}

// ---- Packing ----

// How many of the next `most` words of a panel can form a run. Maybe none.
template <int Vectors>
PLAIT_INLINE int longest_run(const int32_t* rows, int most) {
  const Ints ones = splat(0x01010101);
  const Shorts limit = hn::Set(kHalfWords, 128);
  Shorts positive[Vectors];
  Shorts total[Vectors];
  PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) positive[v] = total[v] = hn::Zero(kHalfWords);
  for (int length = 0; length < most; ++length) {
    Shorts largest = hn::Zero(kHalfWords);
    PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
      const Ints weights = load(rows + (length * Vectors + v) * kLanes);
      const Ints raised{PLAIT_X86(max_epi8)(weights.raw, splat(0).raw)};
      positive[v] = positive[v] + pair_sums(ones, raised);
      total[v] = total[v] + pair_sums(ones, weights);
      largest = hn::Max(largest, hn::Max(positive[v], positive[v] - total[v]));
    }
    if (!hn::AllFalse(kHalfWords, largest > limit)) return length;
  }
  return most;
}

inline void plan_runs(const int32_t* rows, int64_t segments, int64_t words, int64_t width,
                      uint8_t* runs) {
  for (int64_t segment = 0; segment < segments; ++segment) {
    for (int64_t left = words; left > 0; ++runs) {
      const auto most = static_cast<int>(lesser(left, kLongestRun));
      *runs = width > kLanes ? longest_run<kRunVectors>(rows, most) : longest_run<1>(rows, most);
      const int64_t taken = *runs == kHeavyWord ? 1 : *runs;
      rows += taken * width;
      left -= taken;
    }
  }
}

// ---- The product ----

template <int Pixels, int Vectors>
class RunSums {
 public:
  PLAIT_INLINE RunSums(const ProductArgs& args, int64_t pixel) {
    PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) {
      windows_[p] = args.input + args.pixel_offsets[pixel + p];
    }
  }

  // Takes the products of one word, with only the weights under `mask`.
  template <bool IsFirst>
  PLAIT_INLINE void add(int64_t offset, const int32_t* row, int32_t mask = -1) {
    Ints weights[Vectors];
    PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
      weights[v] = hn::And(load(row + v * kLanes), splat(mask));
    }
    PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) {
      const Ints input = broadcast_word<int32_t>(windows_[p] + offset);
      PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
        const Shorts products = pair_sums(input, weights[v]);
        sums_[p][v] = IsFirst ? products : sums_[p][v] + products;
      }
    }
  }

  PLAIT_INLINE void move_to(Ints (*totals)[Vectors]) const {
    PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) {
      PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
        totals[p][v] = dot<2>(totals[p][v], hn::BitCast(kInts, sums_[p][v]), splat(0x00010001));
      }
    }
  }

 private:
  const std::byte* windows_[Pixels];
  Shorts sums_[Pixels][Vectors];
};

// A lone product always fits.
template <int Pixels, int Vectors>
HWY_NOINLINE void add_heavy_word(const ProductArgs& args, int64_t pixel, int64_t offset,
                                 const int32_t* row, Ints (*totals)[Vectors]) {
  RunSums<Pixels, Vectors> sums(args, pixel);
  constexpr int32_t kEvenBytes = 0x00ff00ff;
  sums.template add<true>(offset, row, kEvenBytes);
  sums.move_to(totals);
  sums.template add<true>(offset, row, ~kEvenBytes);
  sums.move_to(totals);
}

// A function of its own, so that the totals stay in memory and leave the registers to the runs.
template <int Pixels, int Vectors>
HWY_NOINLINE void add_runs(const ProductArgs& args, int64_t pixel, Ints (*totals)[Vectors],
                           Lookahead& lookahead) {
  constexpr int kRow = Vectors * kLanes;
  constexpr int64_t kWordBytes = sizeof(int32_t);
  RunSums<Pixels, Vectors> sums(args, pixel);
  Lookahead ahead = lookahead;
  const auto* row = static_cast<const int32_t*>(args.panel);
  const auto* runs = reinterpret_cast<const uint8_t*>(row + args.segments * args.words * kRow);
  for (int64_t segment = 0; segment < args.segments; ++segment) {
    int64_t offset = args.segment_offsets[segment];
    const int32_t* const end = row + args.words * kRow;
    const auto advance = [&]() PLAIT_INLINE_LAMBDA {
      ahead.fetch();
      offset += kWordBytes;
      row += kRow;
      asm("" : "+r"(offset), "+r"(row));  // or GCC works both out again after each run
    };
    do {
      const int64_t length = *runs++;
      if (HWY_UNLIKELY(length == kHeavyWord)) {
        add_heavy_word<Pixels, Vectors>(args, pixel, offset, row, totals);
        advance();
        continue;
      }
      const int64_t last = offset + length * kWordBytes;
      sums.template add<true>(offset, row);
      advance();
      while (offset != last) {
        sums.template add<false>(offset, row);
        advance();
      }
      sums.move_to(totals);
    } while (row != end);
  }
  lookahead = ahead;
}

template <class T, int Pixels, int Vectors>
struct RunTile : ProductTile<T, Pixels, Vectors> {
  // A low tile pays as much for the ends of runs as a high one, so a remainder should take few.
  static constexpr int kLowerTile = Pixels > 4 ? 4 : Pixels / 2;

  PLAIT_INLINE void accumulate(const ProductArgs& args, int64_t pixel, Lookahead& ahead) {
    add_runs<Pixels, Vectors>(args, pixel, this->sums, ahead);
  }
};

// ---- A lone pixel ----

// It would pay a mispredicted branch for each run, so it splits its inputs into halves of 4 bits
// instead. With any weights, 16 bits hold the sums of this many words of those.
constexpr int64_t kNibbleWords = 8;

PLAIT_INLINE void add_by_nibbles(const std::byte* inputs, const int32_t* rows, int64_t words,
                                 Ints* totals) {
  const Ints nibbles = splat(0x0f0f0f0f);
  Shorts low[kRunVectors];
  Shorts high[kRunVectors];
  PLAIT_UNROLL for (int v = 0; v < kRunVectors; ++v) low[v] = high[v] = hn::Zero(kHalfWords);
  for (int64_t word = 0; word < words; ++word) {
    const Ints input = broadcast_word<int32_t>(inputs + word * sizeof(int32_t));
    PLAIT_UNROLL for (int v = 0; v < kRunVectors; ++v) {
      const Ints weights = load(rows + (word * kRunVectors + v) * kLanes);
      low[v] = low[v] + pair_sums(hn::And(input, nibbles), weights);
      high[v] = high[v] + pair_sums(hn::And(hn::ShiftRight<4>(input), nibbles), weights);
    }
  }
  PLAIT_UNROLL for (int v = 0; v < kRunVectors; ++v) {
    totals[v] = dot<2>(totals[v], hn::BitCast(kInts, low[v]), splat(0x00010001));
    totals[v] = dot<2>(totals[v], hn::BitCast(kInts, high[v]), splat(0x00100010));
  }
}

inline void product_abreast(const ProductArgs* args) {
  ProductTile<int8_t, 1, kRunVectors> tiles[kPanelsAbreast];
  for (int i = 0; i < kPanelsAbreast; ++i) tiles[i].start(args[i], 0);
  const std::byte* const window = args->input + args->pixel_offsets[0] + args->segment_offsets[0];
  for (int64_t word = 0; word < args->words; word += kNibbleWords) {
    const int64_t words = lesser(kNibbleWords, args->words - word);
    for (int i = 0; i < kPanelsAbreast; ++i) {
      add_by_nibbles(window + word * sizeof(int32_t),
                     static_cast<const int32_t*>(args[i].panel) + word * kRunVectors * kLanes,
                     words, tiles[i].sums[0]);
    }
  }
  for (int i = 0; i < kPanelsAbreast; ++i) tiles[i].write(args[i], 0);
}

}  // namespace
}  // namespace plait::cpu
