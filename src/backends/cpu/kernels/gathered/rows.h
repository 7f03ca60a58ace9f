// What the forms share in gathering rows and converting panels.
#pragma once

#include "backends/cpu/kernels/gathered/table.h"
#include "backends/cpu/kernels/halves.h"

namespace plait::cpu {
namespace {

constexpr int kWidestPanel = 4 * kLanes;

template <class T>
PLAIT_INLINE T* row_at(const GatheredRows& rows, int64_t pixel) {
  return reinterpret_cast<T*>(rows.data + pixel * rows.pitch);
}

// What follows the weights of a scaled form.
template <class Float>
struct PanelNotes {
  Float* scales;  // powers of two, by which the results are multiplied
  int64_t width;

  PLAIT_INLINE Float* pair_sums() const { return scales + width; }
  PLAIT_INLINE Float& least_spread() const { return scales[kNotesPerLane * width]; }
};

// Calls `take(index, words)` for each vector's worth of a pixel's window, and then with zeros up to
// the row's end. A segment's last vector is filled up with zeros too, which the next overwrites.
template <class Word, class Take>
PLAIT_INLINE void for_each_gathered(const ProductArgs& args, int64_t pixel, int64_t row_words,
                                    const Take& take) {
  const std::byte* const window = args.input + args.pixel_offsets[pixel];
  const int64_t words = args.words;
  int64_t first = 0;
  for (int64_t segment = 0; segment < args.segments; ++segment, first += words) {
    const auto* from = reinterpret_cast<const Word*>(window + args.segment_offsets[segment]);
    for_each_vector(0, words, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
      take(first + i, load(from + i, extent));
    });
  }
  for (; first < row_words; first += kLanes) take(first, splat(Word{}));
}

// The power of two at or below each finite size, but not so small that it lacks a reciprocal.
// Multiplying by either is exact.
PLAIT_INLINE Floats power_of_two(Floats size) {
  const Ints exponent = hn::And(hn::BitCast(kInts, size), splat(0x7f800000));
  return hn::BitCast(kFloats, hn::Max(exponent, splat(16 << 23)));
}

PLAIT_INLINE Floats finite_size(Floats value) {
  return hn::IfThenElseZero(is_finite(value), hn::Abs(value));
}

// Writes each weight over its channel's scale, and times `sign_of` its word.
template <class Weight, class SignOf>
void write_scaled(const PlainPanel& plain, const float* scales, const SignOf& sign_of, Weight* to) {
  const auto* from = reinterpret_cast<const float*>(plain.data);
  Floats factors[kWidestPanel / kLanes];
  const int64_t vectors = plain.width / kLanes;
  for (int64_t v = 0; v < vectors; ++v) factors[v] = splat(1.0F) / load(scales + v * kLanes);
  for (int64_t word = 0; word < plain.words; ++word) {
    for (int64_t v = 0; v < vectors; ++v, from += kLanes, to += kLanes) {
      store(load(from) * factors[v] * splat(sign_of(word)), to, Whole{});
    }
  }
}

// Of the finite weights in a vector of channels.
struct ChannelSizes {
  Floats mean = splat(0.0F);
  Floats largest = splat(0.0F);

  ChannelSizes(const PlainPanel& plain, int64_t lane) {
    const Floats share = splat(1 / static_cast<float>(plain.own_words));
    for (int64_t word = 0; word < plain.own_words; ++word) {
      const Floats size =
          finite_size(load(reinterpret_cast<const float*>(plain.data) + word * plain.width + lane));
      mean += size * share;
      largest = hn::Max(largest, size);
    }
  }
};

}  // namespace
}  // namespace plait::cpu
