// Attention for many queries over a cache, with an online softmax.
//
// The lanes run along the queries. So keys and values are read as they lie, an element at a time,
// and a softmax never crosses lanes.
#pragma once

#include "backends/cpu/kernels/halves.h"
#include "backends/cpu/kernels/transcendental.h"

namespace plait::cpu {
namespace {

constexpr int kPanelQueries = kQueryVectors * kLanes;
constexpr int kQueryTileRows = kRegisters > 16 ? kMostTileRows : 4;

inline void widen_rows(const void* halves, int64_t rows, int64_t stride, int64_t length,
                       float* output) {
  const auto* row = static_cast<const HalfBits*>(halves);
  for (int64_t r = 0; r < rows; ++r, row += stride, output += length) {
    for_each_vector(0, length, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
      store(load(row + i, extent), output + i, extent);
    });
  }
}

// Element i of step s is at `data[i * row_stride + s * step_stride]`.
struct Multipliers {
  const float* data;
  int64_t rows;
  int64_t row_stride;
  int64_t steps;
  int64_t step_stride;
};

// Row i of the output becomes `start(place, vector)`, plus the sum over the steps of element i
// times that row of the panel. The last tile repeats the last row.
template <class Start>
PLAIT_INLINE void multiply_panel(const Multipliers by, const float* panel, float* output,
                                 const Start& start) {
  for (int64_t first = 0; first < by.rows;
       first += kQueryTileRows, output += kQueryTileRows * kPanelQueries) {
    Floats sums[kQueryTileRows][kQueryVectors];
    const float* rows[kQueryTileRows];
    PLAIT_UNROLL for (int r = 0; r < kQueryTileRows; ++r) {
      rows[r] = by.data + lesser(first + r, by.rows - 1) * by.row_stride;
      PLAIT_UNROLL for (int v = 0; v < kQueryVectors; ++v) sums[r][v] =
          start(output + r * kPanelQueries + v * kLanes, v);
    }
    for (int64_t step = 0; step < by.steps; ++step) {
      Floats terms[kQueryVectors];
      PLAIT_UNROLL for (int v = 0; v < kQueryVectors; ++v) terms[v] =
          load(panel + step * kPanelQueries + v * kLanes);
      PLAIT_UNROLL for (int r = 0; r < kQueryTileRows; ++r) {
        const Floats factor = splat(rows[r][step * by.step_stride]);
        PLAIT_UNROLL for (int v = 0; v < kQueryVectors; ++v) sums[r][v] =
            hn::MulAdd(factor, terms[v], sums[r][v]);
      }
    }
    PLAIT_UNROLL for (int r = 0; r < kQueryTileRows; ++r) {
      PLAIT_UNROLL for (int v = 0; v < kQueryVectors; ++v)
          store(sums[r][v], output + r * kPanelQueries + v * kLanes, Whole{});
    }
  }
}

// Calls `visit(key, vector, scores)` for each vector of scores, which then becomes its result.
template <class Visit>
PLAIT_INLINE void map_scores(float* scores, int count, const Visit& visit) {
  for (int key = 0; key < count; ++key, scores += kPanelQueries) {
    PLAIT_UNROLL for (int v = 0; v < kQueryVectors; ++v)
        store(visit(key, v, load(scores + v * kLanes)), scores + v * kLanes, Whole{});
  }
}

HWY_NOINLINE inline void finish_scores(const QueryPanelArgs args) {
  if (args.scale != 1 || args.cap > 0) {
    map_scores(args.scores, args.count,
               [&](int /*key*/, int /*vector*/, Floats score) PLAIT_INLINE_LAMBDA {
                 score = score * splat(args.scale);
                 return args.cap > 0 ? tanh(score * splat(1 / args.cap)) * splat(args.cap) : score;
               });
  }
  if (args.spans == nullptr) return;
  map_scores(args.scores, args.count, [&](int key, int v, Floats score) PLAIT_INLINE_LAMBDA {
    const Ints at = splat(args.first + key);
    const auto is_seen = hn::AndNot(at < load(args.spans + v * kLanes),
                                    at < load(args.spans + kPanelQueries + v * kLanes));
    return hn::IfThenElse(hn::RebindMask(kFloats, is_seen), score, splat(-kInfinity));
  });
}

// The scores become weights. `shrinks` gets the factors for all that was summed before.
HWY_NOINLINE inline void weigh_scores(const QueryPanelArgs args, Floats (&shrinks)[kQueryVectors]) {
  Floats tops[kQueryVectors];
  Floats sums[kQueryVectors];
  PLAIT_UNROLL for (int v = 0; v < kQueryVectors; ++v) tops[v] = load(args.softmax + v * kLanes);
  for (int key = 0; key < args.count; ++key) {
    PLAIT_UNROLL for (int v = 0; v < kQueryVectors; ++v) tops[v] =
        hn::Max(tops[v], load(args.scores + key * kPanelQueries + v * kLanes));
  }
  PLAIT_UNROLL for (int v = 0; v < kQueryVectors; ++v) {
    const Floats before = load(args.softmax + v * kLanes);
    store(tops[v], args.softmax + v * kLanes, Whole{});
    tops[v] = hn::IfThenZeroElse(hn::Eq(tops[v], splat(-kInfinity)), tops[v]);
    shrinks[v] = exp_of_negative(before - tops[v]);
    sums[v] = load(args.softmax + kPanelQueries + v * kLanes) * shrinks[v];
  }
  map_scores(args.scores, args.count, [&](int /*key*/, int v, Floats score) PLAIT_INLINE_LAMBDA {
    const Floats weight = exp_of_negative(score - tops[v]);
    sums[v] = sums[v] + weight;
    return weight;
  });
  PLAIT_UNROLL for (int v = 0; v < kQueryVectors; ++v)
      store(sums[v], args.softmax + kPanelQueries + v * kLanes, Whole{});
}

inline void attend_panel(const QueryPanelArgs& args) {
  multiply_panel({args.keys, args.count, args.key_stride, args.depth, 1}, args.queries, args.scores,
                 [](const float* /*place*/, int /*vector*/)
                     PLAIT_INLINE_LAMBDA { return splat(0.0F); });
  finish_scores(args);
  Floats shrinks[kQueryVectors];
  weigh_scores(args, shrinks);
  multiply_panel(
      {args.values, args.width, 1, args.count, args.value_stride}, args.scores, args.results,
      [&](const float* place, int v) PLAIT_INLINE_LAMBDA { return load(place) * shrinks[v]; });
}

}  // namespace
}  // namespace plait::cpu
