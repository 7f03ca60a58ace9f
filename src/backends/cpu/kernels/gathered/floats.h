// The forms whose arithmetic is float32: weights that are multiplied in pairs (pairs.h), and
// weights that are stored in 16 bits.
//
// A few pixels wait for the weights, and widen them in registers. For more, each block of them is
// widened once, and goes on as float32 weights do. Each channel is scaled by a power of two, which
// pairs need, and which keeps any weights within float16's range.
#pragma once

#include "backends/cpu/kernels/gathered/pairs.h"

namespace plait::cpu {
namespace {

template <class W>
struct FloatForm {
  using Weight = W;
  static constexpr bool kIsHalf = std::is_same_v<W, HalfBits>;
  static constexpr const char* kName = sizeof(W) == 4 ? "in pairs"
                                       : kIsHalf      ? "of float16 weights"
                                                      : "of bfloat16 weights";
  static constexpr int kVectors = kRegisters / 8;
  static constexpr int kPixels = sizeof(W) == 4 ? 5 : 3;
  static constexpr int kStep = 4;
  static constexpr int kBlock = sizeof(W) == 4 ? 768
                                : kLanes > 8   ? 128
                                               : 384;  // widened, in the first cache
  static constexpr int kInputBytes = sizeof(float);
  static constexpr int kWeightBytes = sizeof(W);
  static constexpr bool kIsScaled = true;
  static constexpr int kSpeed = sizeof(W) == 4 ? 115 : 100;
  // What weights are scaled to. Unless they need the range, it is less than real ones are, so that
  // no sum overflows sooner than the plain one.
  static constexpr float kSize = kIsHalf ? 1 : 0x1p-10F;
  // Then a row that is this large shrinks instead.
  static constexpr float kHugeInput = 0x1p64F;
  static constexpr float kShrinking = 0x1p-20F;

  template <int Pixels, int Vectors>
  struct Tile {
    Floats sums[Pixels][Vectors];

    PLAIT_INLINE void swap_order() {}

    PLAIT_INLINE void add(const std::byte* const* rows, int64_t offset, const std::byte* panel) {
      const auto* from = reinterpret_cast<const W*>(panel);
      PLAIT_UNROLL for (int word = 0; word < kStep; ++word) {
        Floats weights[Vectors];
        PLAIT_UNROLL for (int v = 0; v < Vectors; ++v, from += kLanes) weights[v] = load(from);
        PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) {
          const Floats input = broadcast_word<float>(rows[p] + offset + word * kInputBytes);
          PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
            sums[p][v] = hn::MulAdd(input, weights[v], sums[p][v]);
          }
        }
      }
    }
  };

  // To a mean size of kSize, or less where float16 could not hold the largest.
  static void choose_scales(const PlainPanel& plain, float* scales) {
    for (int64_t lane = 0; lane < plain.width; lane += kLanes) {
      const ChannelSizes sizes(plain, lane);
      const Floats size = hn::Max(sizes.mean, sizes.largest * splat(0x1p-14F));
      store(power_of_two(hn::Min(size, splat(0x1p127F * kSize))), scales + lane, Whole{});
    }
  }

  static void convert(const PlainPanel& plain, std::byte* panel) {
    auto* const weights = reinterpret_cast<W*>(panel);
    const PanelNotes<float> notes{reinterpret_cast<float*>(weights + plain.words * plain.width),
                                  plain.width};
    choose_scales(plain, notes.scales);
    notes.least_spread() = kHasPairs ? least_spread_for(plain, notes.scales) : __builtin_inff();
    const bool is_scaled = kIsHalf || notes.least_spread() < __builtin_inff();
    for (int64_t lane = 0; lane < plain.width; ++lane) {
      notes.scales[lane] = is_scaled ? notes.scales[lane] / kSize : 1;
    }
    write_scaled(plain, notes.scales, pair_sign, weights);
    sum_weight_pairs(weights, plain.words, plain.width, notes.pair_sums());
  }

  static void gather(const ProductArgs& args, const GatheredRows& rows) {
    for (int64_t pixel = 0; pixel < args.pixels; ++pixel) {
      float* const row = row_at<float>(rows, pixel);
      RowSizes sizes;
      for_each_gathered<float>(args, pixel, rows.words,
                               [&](int64_t i, Floats values) PLAIT_INLINE_LAMBDA {
                                 store(values, row + i, Whole{});
                                 sizes.add(values);
                               });
      rows.notes[pixel] = prepare_to_pair(row, rows, sizes, kSize);
      if (kIsHalf && !hn::AllTrue(kFloats, sizes.largest < splat(kHugeInput))) {
        // Its squares overflow, so it is neither paired nor scaled yet.
        map_vectors(row, row, rows.words, [](Floats values) { return values * splat(kShrinking); });
        rows.notes[pixel].scale = 1 / kShrinking;
      }
    }
  }

  template <int Vectors>
  PLAIT_INLINE static bool add_by_shortcut([[maybe_unused]] const PanelProduct& product,
                                           [[maybe_unused]] WordBlock& block,
                                           [[maybe_unused]] TileRows pixels,
                                           [[maybe_unused]] Floats (*totals)[Vectors]) {
#ifdef PLAIT_X86
    if constexpr (sizeof(W) == 4 && Vectors > kVectors / 2) {
      return add_paired_block<FloatForm>(product, block, pixels, totals);
    }
#endif
    return false;
  }
};

template <class W, int Vectors>
PLAIT_INLINE void widen_and_multiply(const PanelProduct& product) {
  using Form = FloatForm<W>;
  if (product.args.pixels <= Form::kPixels) return multiply_panel<Form, Vectors>(product);
  auto* const widened = static_cast<float*>(product.rows.widened);
  for_each_block<Form, FloatForm<float>, Vectors>(
      product, [&](WordBlock& block) PLAIT_INLINE_LAMBDA {
        const auto* from = reinterpret_cast<const W*>(block.weights);
        float* const end = widened + (block.end - block.begin) * Vectors * kLanes;
        for (float* to = widened; to != end;) {
          PLAIT_UNROLL for (int i = 0; i < Form::kStep; ++i, from += kLanes, to += kLanes) {
            store(load(from), to, Whole{});
          }
        }
        block.weights = reinterpret_cast<const std::byte*>(widened);
        multiply_block<FloatForm<float>, Vectors>(product, block);
      });
}

template <class W>
consteval GatheredKernels widening_kernels() {
  GatheredKernels kernels =
      kernels_of<FloatForm<W>>([](const ProductArgs& args, const GatheredRows& rows,
                                  const std::byte* weights, const Panel* panels, int64_t count) {
        for_each_panel<FloatForm<W>>(
            args, rows, weights, panels, count,
            []<int Vectors>(const PanelProduct& product)
                PLAIT_INLINE_LAMBDA { widen_and_multiply<W, Vectors>(product); });
      });
  kernels.tile_pixels = FloatForm<float>::kPixels;
  kernels.widens = true;
  return kernels;
}

template <class W>
constexpr GatheredKernels kWideningKernels = widening_kernels<W>();

}  // namespace
}  // namespace plait::cpu
