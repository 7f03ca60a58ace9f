// Winograd's inner product, which trades half of the multiplications for additions:
//
//   x0 w0 + x1 w1  =  (x0 + w1) (x1 + w0)  -  x0 x1  -  w0 w1
//
// The last two terms are summed once for a row and once for a channel. A core with adders beside
// its multipliers, as AMD's have, then passes the peak of its multipliers alone. In each step of
// four words, every other vector pairs the first two and the rest pair the last two, which keeps
// both kinds of unit busy with few registers.
//
// The sums x + w round the smaller operand, so the error follows the size of the whole row and of
// the whole channel, and not that of each term. Three things keep it close to the plain sum's:
//
// - Rows and channels are scaled to one size, by powers of two.
// - In every second step, the first word of each pair changes sign on both sides. The extra terms
//   then cancel as they are summed, even if all inputs are positive.
// - The plain sum takes over unless most of a row's size meets weights that are not small. That
//   leaves out a row with one outstanding or infinite value, a channel that picks a few inputs, and
//   inputs that are large because their weights are tiny.
#pragma once

#include "backends/cpu/kernels/gathered/product.h"

namespace plait::cpu {
namespace {

#ifdef PLAIT_X86
constexpr bool kHasPairs = true;
#else
constexpr bool kHasPairs = false;
#endif

constexpr int kPairStep = 4;

constexpr float pair_sign(int64_t word) {
  return kHasPairs && (word % 8 == 4 || word % 8 == 6) ? -1 : 1;
}

// Two sums take turns, which halves the wait for the one before.
PLAIT_INLINE void add_in_turn(Floats (&sums)[2], Floats a, Floats b) {
  const Floats sum = hn::MulAdd(a, b, sums[0]);
  sums[0] = sums[1];
  sums[1] = sum;
}

struct RowSizes {
  Floats squares[2] = {splat(0.0F), splat(0.0F)};
  Floats largest = splat(0.0F);

  PLAIT_INLINE void add(Floats values) {
    add_in_turn(squares, values, values);
    largest = hn::Max(largest, hn::Abs(values));
  }
};

#ifdef PLAIT_X86

// The sums of the lanes that are a whole step apart.
PLAIT_INLINE __m128 by_place_in_step(Floats lanes) {
  const hn::Half<decltype(kFloats)> half;
  const auto halves = hn::LowerHalf(half, lanes) + hn::UpperHalf(half, lanes);
#if PLAIT_X86_BITS == 512
  const hn::Half<decltype(half)> quarter;
  return (hn::LowerHalf(quarter, halves) + hn::UpperHalf(quarter, halves)).raw;
#else
  return halves.raw;
#endif
}

// Gives a gathered row its signs, and scales its root mean square to `size` unless that is extreme.
// Its spread is how many of its largest value would have as large a sum of squares.
PLAIT_INLINE RowNote prepare_to_pair(float* row, const GatheredRows& rows, const RowSizes& sizes,
                                     float size) {
  static constexpr float kSigns[16] = {1, 1, 1, 1, -1, 1, -1, 1, 1, 1, 1, 1, -1, 1, -1, 1};
  const int64_t words = rows.words;
  const float total = hn::GetLane(hn::SumOfLanes(kFloats, sizes.squares[0] + sizes.squares[1]));
  const float largest = hn::GetLane(hn::MaxOfLanes(kFloats, sizes.largest));
  const bool can_pair = rows.may_pair && total > 0x1p-100F && total < 0x1p100F;
  const Floats own_size = hn::Sqrt(splat(total / static_cast<float>(words)));
  const float scale = can_pair ? hn::GetLane(power_of_two(own_size)) / size : 1;
  const Floats factors = load(kSigns) * splat(1 / scale);
  Floats products[2] = {splat(0.0F), splat(0.0F)};
  for_each_vector(0, words, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
    const Floats values = load(row + i, extent) * factors;
    store(values, row + i, Whole{});
    add_in_turn(products, values, hn::Shuffle2301(values));
  });
  const __m128 sums = by_place_in_step(products[0] + products[1]);
  return {scale, {sums[0], sums[2]}, can_pair ? total / (largest * largest) : 0};
}

// A paired tile has no register to spare. As lines of assembly, these keep their order and each sum
// its register.
PLAIT_INLINE void add_both(Floats& sum, Floats x0, Floats x1, Floats w0, Floats w1) {
  asm volatile("vfmadd231ps %1, %3, %0; vfmadd231ps %2, %4, %0"
               : "+&v"(sum.raw)
               : "v"(x0.raw), "v"(x1.raw), "v"(w0.raw), "v"(w1.raw));
}
PLAIT_INLINE void add_paired(Floats& sum, Floats x0, Floats x1, Floats w0, Floats w1) {
  asm volatile("vfmadd231ps %1, %2, %0" : "+v"(sum.raw) : "v"((x0 + w1).raw), "v"((x1 + w0).raw));
}

#else

PLAIT_INLINE RowNote prepare_to_pair(const auto&... /*row*/) { return {.scale = 1}; }

#endif

// The spread that a row needs to be paired with this panel, whose channels have about these
// `sizes`.
//
// A channel is blind to an input whose weight is tiny, or small in all channels. Chance makes some
// weights small, but any beyond that share count as blind too. With more spread than there are
// blind inputs, some of the row's size is sure to lie in the others.
inline float least_spread_for(const PlainPanel& plain, const float* sizes) {
  constexpr float kSmall = 0x1p-4F;
  constexpr float kTiny = 0x1p-8F;
  constexpr float kSmallByChance = 1.0F / 16;
  constexpr float kMargin = 1.25F;
  Floats smalls[kWidestPanel / kLanes];
  Floats tinies[kWidestPanel / kLanes];
  for (int v = 0; v < kWidestPanel / kLanes; ++v) smalls[v] = tinies[v] = splat(0.0F);
  float small_rows = 0;
  const auto* row = reinterpret_cast<const float*>(plain.data);
  for (int64_t word = 0; word < plain.own_words; ++word, row += plain.width) {
    auto is_all_small = hn::FirstN(kFloats, kLanes);
    for (int64_t lane = 0; lane < plain.width; lane += kLanes) {
      const Floats size = hn::Abs(load(row + lane));
      const auto is_small = size < load(sizes + lane) * splat(kSmall);
      const auto is_tiny = size < load(sizes + lane) * splat(kTiny);
      is_all_small = hn::And(is_all_small, is_small);
      // A weight that is not finite makes this NaN.
      smalls[lane / kLanes] += hn::IfThenElse(is_small, splat(1.0F), size - size);
      tinies[lane / kLanes] += hn::IfThenElseZero(is_tiny, splat(1.0F));
    }
    small_rows += hn::AllTrue(kFloats, is_all_small) ? 1 : 0;
  }
  const auto words = static_cast<float>(plain.own_words);
  Floats most_blind = splat(0.0F);
  for (int64_t lane = 0; lane < plain.channels; lane += kLanes) {
    const Part exists{static_cast<int>(lesser(kLanes, plain.channels - lane))};
    const Floats small = or_else(smalls[lane / kLanes], exists, splat(0.0F));
    if (!hn::AllTrue(kFloats, small <= splat(words / 4))) return __builtin_inff();
    const Floats tiny = or_else(tinies[lane / kLanes], exists, splat(0.0F));
    most_blind = hn::Max(most_blind, hn::Max(tiny, small - splat(words * kSmallByChance)));
  }
  return kMargin * (1 + small_rows + hn::GetLane(hn::MaxOfLanes(kFloats, most_blind)));
}

// Of the weights as they are stored.
template <class Weight>
void sum_weight_pairs(const Weight* panel, int64_t words, int64_t width, float* sums) {
  for (int64_t lane = 0; lane < width; lane += kLanes) {
    Floats sum = splat(0.0F);
    for (int64_t word = lane / kLanes % 2 * 2; word < words; word += kPairStep) {
      const Weight* first = panel + word * width + lane;
      sum = hn::MulAdd(load(first), load(first + width), sum);
    }
    store(sum, sums + lane, Whole{});
  }
}

#ifdef PLAIT_X86

template <int Pixels, int Vectors>
struct PairedTile {
  Floats sums[Pixels][Vectors];

  PLAIT_INLINE void swap_order() {}

  PLAIT_INLINE void add(const std::byte* const* rows, int64_t offset, const std::byte* weights) {
    add_pair<0>(rows, offset, reinterpret_cast<const float*>(weights));
    add_pair<1>(rows, offset + 8, reinterpret_cast<const float*>(weights) + 2 * Vectors * kLanes);
  }

  // The paired vectors come last, so that their sums can overwrite the inputs.
  template <int Turn>
  PLAIT_INLINE void add_pair(const std::byte* const* rows, int64_t offset, const float* weights) {
    Floats w0[Vectors];
    Floats w1[Vectors];
    PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
      w0[v] = load(weights + v * kLanes);
      w1[v] = load(weights + (Vectors + v) * kLanes);
    }
    PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) {
      const Floats x0 = broadcast_word<float>(rows[p] + offset);
      const Floats x1 = broadcast_word<float>(rows[p] + offset + 4);
      PLAIT_UNROLL for (int v = 1 - Turn; v < Vectors; v += 2) {
        add_both(sums[p][v], x0, x1, w0[v], w1[v]);
      }
      PLAIT_UNROLL for (int v = Turn; v < Vectors; v += 2) {
        add_paired(sums[p][v], x0, x1, w0[v], w1[v]);
      }
    }
  }
};

// False if these pixels need the plain sum.
template <class Form, int Vectors>
PLAIT_INLINE bool add_paired_block(const PanelProduct& product, WordBlock& block, TileRows pixels,
                                   Floats (*totals)[Vectors]) {
  constexpr int kPixels = Form::kPixels;
  const RowNote* const notes = product.rows.notes + pixels.first;
  if (pixels.count < kPixels - 1) return false;
  for (int64_t p = 0; p < pixels.count; ++p) {
    if (notes[p].spread < product.notes.least_spread()) return false;
  }
  if (pixels.count == kPixels) {
    add_block<Form, PairedTile<kPixels, Vectors>, kPixels>(product, block, pixels, totals);
  } else {
    add_block<Form, PairedTile<kPixels - 1, Vectors>, kPixels - 1>(product, block, pixels, totals);
  }
  if (block.end < product.rows.words) return true;
  for (int64_t p = 0; p < pixels.count; ++p) {
    PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
      totals[p][v] -=
          splat(notes[p].pair_sums[v % 2]) + load(product.notes.pair_sums() + v * kLanes);
    }
  }
  return true;
}

#endif

}  // namespace
}  // namespace plait::cpu
