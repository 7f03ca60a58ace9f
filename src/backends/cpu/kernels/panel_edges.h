// Brings rows into the lanes of a panel of queries, and its results back out.
//
// Both go through squares of four by four, one in each block of a vector. Lanes beyond the rows
// repeat the last row, so they are finite where it is and may be stored in its place.
#pragma once

#include "backends/cpu/kernels/query_panels.h"

namespace plait::cpu {
namespace {

constexpr int kSquareSide = 4;

#if HWY_TARGET != HWY_SCALAR
// Block b is at `offsets[4 * b]`.
template <class Tag>
PLAIT_INLINE hn::Vec<Tag> load_blocks(Tag tag, const float* from, const int64_t* offsets) {
  if constexpr (hn::MaxLanes(Tag()) == kSquareSide) {
    return hn::LoadU(tag, from + *offsets);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_blocks(half, from, offsets + hn::MaxLanes(half)),
                       load_blocks(half, from, offsets));
  }
}

template <class Tag>
PLAIT_INLINE void store_blocks(Tag tag, hn::Vec<Tag> blocks, float* to, const int64_t* offsets) {
  if constexpr (hn::MaxLanes(Tag()) == kSquareSide) {
    hn::StoreU(blocks, tag, to + *offsets);
  } else {
    const hn::Half<Tag> half;
    store_blocks(half, hn::LowerHalf(half, blocks), to, offsets);
    store_blocks(half, hn::UpperHalf(half, blocks), to, offsets + hn::MaxLanes(half));
  }
}

PLAIT_INLINE void transpose_squares(Floats (&rows)[kSquareSide]) {
  PLAIT_UNROLL for (int round = 0; round < 2; ++round) {
    const Floats old[] = {rows[0], rows[1], rows[2], rows[3]};
    PLAIT_UNROLL for (int i = 0; i < 2; ++i) {
      rows[2 * i] = hn::InterleaveLower(kFloats, old[i], old[i + 2]);
      rows[2 * i + 1] = hn::InterleaveUpper(kFloats, old[i], old[i + 2]);
    }
  }
}
#endif

// Where the rows of one vector start.
struct LaneOffsets {
  LaneOffsets(const PanelRows& rows, int64_t first) {
    for (int lane = 0; lane < kLanes; ++lane)
      of[lane] = lesser(first + lane, rows.count - 1) * rows.stride;
  }
  int64_t of[kLanes];
};

// The last square overlaps the one before it.
inline void open_panel(const PanelRows& shared, const float* input, float factor, float* panel) {
  const PanelRows rows = shared;
  for (int64_t first = 0; first < rows.count; first += kLanes, panel += kLanes) {
    const LaneOffsets offsets(rows, first);
    int64_t column = 0;
#if HWY_TARGET != HWY_SCALAR
    for (; rows.step == 1 && rows.length >= kSquareSide && column < rows.length;
         column += kSquareSide) {
      const int64_t at = lesser(column, rows.length - kSquareSide);
      Floats square[kSquareSide];
      PLAIT_UNROLL for (int i = 0; i < kSquareSide; ++i) square[i] =
          load_blocks(kFloats, input + at, offsets.of + i);
      transpose_squares(square);
      PLAIT_UNROLL for (int i = 0; i < kSquareSide; ++i)
          store(square[i] * splat(factor), panel + (at + i) * kPanelQueries, Whole{});
    }
#endif
    for (; column < rows.length; ++column) {
      for (int lane = 0; lane < kLanes; ++lane) {
        panel[column * kPanelQueries + lane] =
            input[offsets.of[lane] + column * rows.step] * factor;
      }
    }
  }
}

inline bool close_panel(const PanelRows& shared, const float* panel, const float* sums,
                        float* output) {
  const PanelRows rows = shared;
  Floats zeros = splat(0.0F);  // unless a result is not finite
  for (int64_t first = 0; first < rows.count; first += kLanes, panel += kLanes) {
    const LaneOffsets offsets(rows, first);
    const Floats factors = splat(1.0F) / load(sums + first);
    const auto results = [&](int64_t column) PLAIT_INLINE_LAMBDA {
      const Floats y = load(panel + column * kPanelQueries) * factors;
      zeros = hn::Or(zeros, y - y);
      return y;
    };
    int64_t column = 0;
#if HWY_TARGET != HWY_SCALAR
    for (; rows.length >= kSquareSide && column < rows.length; column += kSquareSide) {
      const int64_t at = lesser(column, rows.length - kSquareSide);
      Floats square[] = {results(at), results(at + 1), results(at + 2), results(at + 3)};
      transpose_squares(square);
      PLAIT_UNROLL for (int i = 0; i < kSquareSide; ++i)
          store_blocks(kFloats, square[i], output + at, offsets.of + i);
    }
#endif
    for (; column < rows.length; ++column) {
      float lanes[kLanes];
      store(results(column), lanes, Whole{});
      for (int lane = 0; lane < kLanes; ++lane) output[offsets.of[lane] + column] = lanes[lane];
    }
  }
  return hn::AllTrue(kFloats, zeros == splat(0.0F));
}

}  // namespace
}  // namespace plait::cpu
