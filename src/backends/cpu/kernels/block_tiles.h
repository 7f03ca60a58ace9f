// Many rounded rows times panels that stay packed.
//
// A few panels at a time are staged: taken apart into whole bytes and float32 factors, which stay
// in the cache while all the rows pass. So the tile is the same for every encoding.
#pragma once

#include "backends/cpu/kernels/block_rows.h"

namespace plait::cpu {
namespace {

// The registers hold a tile's sums for one step. Its totals are in memory.
constexpr int kTileVectors = kHasMasks ? 3 : 2;

template <int Words>
struct StagedStep {
  Ints words[Words][kTileVectors];
  Floats scales[kTileVectors];
  Floats shifts[kTileVectors];
};

template <class Sum, int Words>
struct StepSums {
  Ints sums[kRoundedRows][kTileVectors];

  static PLAIT_INLINE void arrange(StagedStep<Words>& /*staged*/, int /*vector*/) {}

  // `input(row)` gives a RoundedStep.
  template <class Input>
  PLAIT_INLINE StepSums(const StagedStep<Words>& staged, const Input& input) {
    PLAIT_UNROLL for (int r = 0; r < kRoundedRows; ++r) {
      PLAIT_UNROLL for (Ints& sum : sums[r]) sum = Sum::start(input(r));
    }
    for_each_index<Words>([&]<int Word>() PLAIT_INLINE_LAMBDA {
      PLAIT_UNROLL for (int r = 0; r < kRoundedRows; ++r) {
        PLAIT_UNROLL for (int v = 0; v < kTileVectors; ++v) {
          sums[r][v] = Sum::template add<Word>(sums[r][v], staged.words[Word][v], input(r));
          keep_in_order(sums[r][v]);
        }
      }
    });
  }

  PLAIT_INLINE Ints at(int row, int vector) const { return Sum::finish(sums[row][vector]); }
};

#ifdef __ARM_FEATURE_MATMUL_INT8

// One instruction multiplies two words of two rows by the same of two channels.
template <int Words>
struct MatrixSums {
  int32x4_t squares[kRoundedRows / 2][kTileVectors][2] = {};

  static PLAIT_INLINE int64x2_t as_pairs(int32x4_t words) { return vreinterpretq_s64_s32(words); }

  // Two words of four channels become both words of the first two, and of the last two.
  static PLAIT_INLINE void arrange(StagedStep<Words>& staged, int vector) {
    PLAIT_UNROLL for (int word = 0; word < Words; word += 2) {
      const int32x4x2_t zipped =
          vzipq_s32(staged.words[word][vector].raw, staged.words[word + 1][vector].raw);
      PLAIT_UNROLL for (int i = 0; i < 2; ++i) staged.words[word + i][vector] = Ints{zipped.val[i]};
    }
  }

  template <class Input>
  PLAIT_INLINE MatrixSums(const StagedStep<Words>& staged, const Input& input) {
    PLAIT_UNROLL for (int word = 0; word < Words; word += 2) {
      PLAIT_UNROLL for (int r = 0; r < kRoundedRows; r += 2) {
        const auto four_words = [&](int row) PLAIT_INLINE_LAMBDA {
          return as_pairs(vld1q_s32(as<int32_t>(&input(row) + 1) + word / 4 * 4));
        };
        const int8x16_t codes =
            vreinterpretq_s8_s64(word % 4 == 0 ? vzip1q_s64(four_words(r), four_words(r + 1))
                                               : vzip2q_s64(four_words(r), four_words(r + 1)));
        PLAIT_UNROLL for (int i = 0; i < 2 * kTileVectors; ++i) {
          int32x4_t& square = squares[r / 2][i / 2][i % 2];
          square = vmmlaq_s32(square, codes, as_bytes(staged.words[word + i % 2][i / 2]));
        }
      }
    }
  }

  PLAIT_INLINE Ints at(int row, int vector) const {
    const int64x2_t first = as_pairs(squares[row / 2][vector][0]);
    const int64x2_t last = as_pairs(squares[row / 2][vector][1]);
    return Ints{
        vreinterpretq_s32_s64(row % 2 == 0 ? vzip1q_s64(first, last) : vzip2q_s64(first, last))};
  }
};

template <int Centre, int Words>
using TileOf = MatrixSums<Words>;

#else

// Only the start of a sum depends on the centre, so those that add alike share their code.
template <int Centre, int Words>
using TileOf = StepSums<Dots<Centre == 128 && kByteDepth != 4 && !kIsNeon ? 128 : 8>, Words>;

#endif

template <class Step>
PLAIT_INLINE void stage_panel(const PanelFormat& format, const std::byte* panel, int vector,
                              StagedStep<Step::kWords>* staged) {
  for_each_step<Step, 1>(format, panel, 0,
                         [&](int /*panel*/, int64_t step, Step codes, const Factors& factors)
                             PLAIT_INLINE_LAMBDA {
                               for_each_index<Step::kWords>([&]<int Word>() PLAIT_INLINE_LAMBDA {
                                 staged[step].words[Word][vector] =
                                     Dots<Step::kCentre>::prepared(codes.template word<Word>());
                               });
                               TileOf<Step::kCentre, Step::kWords>::arrange(staged[step], vector);
                               staged[step].scales[vector] = factors.scale;
                               staged[step].shifts[vector] = factors.shift(Step::kCentre);
                             });
}

// `next` is fetched on the way, a cache line for each step, as far as `end`.
template <class Tile, int Words, bool IsCentred>
HWY_NOINLINE void multiply_tiles(const BlockArgs& args, int64_t first, const std::byte* next,
                                 const std::byte* end) {
  const auto* const staged = as<StagedStep<Words>>(args.scratch);
  const int64_t steps = args.format->steps;
  const auto* rounded = as<std::byte>(args.input);
  const auto input = [&](int r) PLAIT_INLINE_LAMBDA -> const RoundedStep& {
    return *as<RoundedStep>(rounded + r * kRoundedBytes<4 * Words>);
  };
  for (int64_t row = 0; row < args.rows; row += kRoundedRows) {
    Floats totals[kRoundedRows * kTileVectors];
    PLAIT_UNROLL for (Floats& total : totals) total = splat(0.0F);
    for (int64_t step = 0; step < steps;
         ++step, rounded += kRoundedRows * kRoundedBytes<4 * Words>) {
      if (next < end) fetch_ahead<64>(next += 64, 0);
      asm("" : "+m"(totals));  // or GCC spills some of the sums instead
      const Tile tile(staged[step], input);
      PLAIT_UNROLL for (int r = 0; r < kRoundedRows; ++r) {
        PLAIT_UNROLL for (int v = 0; v < kTileVectors; ++v) {
          Floats& total = totals[r * kTileVectors + v];
          total = hn::MulAdd(to_float(tile.at(r, v)),
                             staged[step].scales[v] * splat(input(r).scale), total);
          if constexpr (!IsCentred)
            total = hn::MulAdd(staged[step].shifts[v], splat(input(r).sum), total);
        }
      }
    }
    write_sums(args, totals, kTileVectors, first, row, lesser(kRoundedRows, args.rows - row));
  }
}

template <class Step>
void multiply_rows(const BlockArgs& args) {
  using Tile = TileOf<Step::kCentre, Step::kWords>;
  const PanelFormat format = *args.format;
  const int64_t panels = (args.channels + kLanes - 1) / kLanes;
  const auto panel_at = [&](int64_t index) { return args.panels + index * format.bytes * kLanes; };
  const auto multiply = format.is_centred ? multiply_tiles<Tile, Step::kWords, true>
                                          : multiply_tiles<Tile, Step::kWords, false>;
  for (int64_t first = 0; first < panels; first += kTileVectors) {
    // Where no panel is left, the last is staged again.
    for (int v = 0; v < kTileVectors; ++v) {
      stage_panel<Step>(format, panel_at(lesser(first + v, panels - 1)), v,
                        reinterpret_cast<StagedStep<Step::kWords>*>(args.scratch));
    }
    multiply(args, first * kLanes, panel_at(first + kTileVectors),
             panel_at(first + 2 * kTileVectors));
  }
}

}  // namespace
}  // namespace plait::cpu
