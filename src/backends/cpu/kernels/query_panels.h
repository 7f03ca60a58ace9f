// Attention for many queries, with an online softmax.
//
// The lanes run along the queries. So keys and values are read as they lie, an element at a time,
// and a softmax never crosses lanes.
#pragma once

#include "backends/cpu/kernels/halves.h"
#include "backends/cpu/kernels/transcendental.h"

namespace plait::cpu {
namespace {

constexpr int kPanelQueries = kQueryVectors * kLanes;
template <int Vectors>
constexpr int kQueryTileRows = kRegisters > 16 || Vectors == 1 ? kMostTileRows : 4;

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
template <int Vectors, class Start>
PLAIT_INLINE void multiply_panel(const Multipliers by, const float* panel, float* output,
                                 const Start& start) {
  constexpr int kRows = kQueryTileRows<Vectors>;
  for (int64_t first = 0; first < by.rows; first += kRows, output += kRows * kPanelQueries) {
    Floats sums[kRows][Vectors];
    const float* rows[kRows];
    PLAIT_UNROLL for (int r = 0; r < kRows; ++r) {
      rows[r] = by.data + lesser(first + r, by.rows - 1) * by.row_stride;
      PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) sums[r][v] =
          start(output + r * kPanelQueries + v * kLanes, v);
    }
    for (int64_t step = 0; step < by.steps; ++step) {
      Floats terms[Vectors];
      PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) terms[v] =
          load(panel + step * kPanelQueries + v * kLanes);
      PLAIT_UNROLL for (int r = 0; r < kRows; ++r) {
        const Floats factor = splat(rows[r][step * by.step_stride]);
        PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) sums[r][v] =
            hn::MulAdd(factor, terms[v], sums[r][v]);
      }
    }
    PLAIT_UNROLL for (int r = 0; r < kRows; ++r) {
      PLAIT_UNROLL for (int v = 0; v < Vectors; ++v)
          store(sums[r][v], output + r * kPanelQueries + v * kLanes, Whole{});
    }
  }
}

// Calls `visit(key, vector, scores)` for each vector of scores, which then becomes its result.
template <int Vectors, class Visit>
PLAIT_INLINE void map_scores(float* scores, int count, const Visit& visit) {
  for (int key = 0; key < count; ++key, scores += kPanelQueries) {
    PLAIT_UNROLL for (int v = 0; v < Vectors; ++v)
        store(visit(key, v, load(scores + v * kLanes)), scores + v * kLanes, Whole{});
  }
}

HWY_NOINLINE inline void scale_and_cap_scores(const QueryPanelArgs args) {
  for (int v = 0; v < args.vectors; ++v) {
    map_scores<1>(args.scores + v * kLanes, args.count,
                  [&](int /*key*/, int /*vector*/, Floats score) PLAIT_INLINE_LAMBDA {
                    score = score * splat(args.scale);
                    return args.cap > 0 ? tanh(score * splat(1 / args.cap)) * splat(args.cap)
                                        : score;
                  });
  }
}

template <int Vectors>
HWY_NOINLINE void mask_scores(const QueryPanelArgs args) {
  for (int64_t i = 0; i < args.bias_count; ++i) {
    const KeyBias bias = args.biases[i];
    map_scores<Vectors>(args.scores, args.count,
                        [&](int key, int v, Floats score) PLAIT_INLINE_LAMBDA {
                          const float* const terms = bias.data + key * bias.key_stride;
                          return score + (bias.repeats ? splat(*terms) : load(terms + v * kLanes));
                        });
  }
  if (args.spans == nullptr) return;
  map_scores<Vectors>(
      args.scores, args.count, [&](int key, int v, Floats score) PLAIT_INLINE_LAMBDA {
        const Ints at = splat(args.first + key);
        const auto is_seen = hn::AndNot(at < load(args.spans + v * kLanes),
                                        at < load(args.spans + kPanelQueries + v * kLanes));
        return hn::IfThenElse(hn::RebindMask(kFloats, is_seen), score, splat(-kInfinity));
      });
}

// The scores become weights. `shrinks` gets the factors for all that was summed before.
template <int Vectors>
HWY_NOINLINE void weigh_scores(const QueryPanelArgs args, Floats (&shrinks)[Vectors]) {
  PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
    if (!args.starts) break;
    store(splat(-kInfinity), args.softmax + v * kLanes, Whole{});
    store(splat(0.0F), args.softmax + kPanelQueries + v * kLanes, Whole{});
  }
  Floats tops[Vectors];
  Floats sums[Vectors];
  PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) tops[v] = load(args.softmax + v * kLanes);
  for (int key = 0; key < args.count; ++key) {
    PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) tops[v] =
        hn::Max(tops[v], load(args.scores + key * kPanelQueries + v * kLanes));
  }
  PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
    const Floats before = load(args.softmax + v * kLanes);
    store(tops[v], args.softmax + v * kLanes, Whole{});
    tops[v] = hn::IfThenZeroElse(hn::Eq(tops[v], splat(-kInfinity)), tops[v]);
    shrinks[v] = exp_of_negative(before - tops[v]);
    sums[v] = load(args.softmax + kPanelQueries + v * kLanes) * shrinks[v];
  }
  map_scores<Vectors>(args.scores, args.count,
                      [&](int /*key*/, int v, Floats score) PLAIT_INLINE_LAMBDA {
                        const Floats weight = exp_of_negative(score - tops[v]);
                        sums[v] = sums[v] + weight;
                        return weight;
                      });
  PLAIT_UNROLL for (int v = 0; v < Vectors; ++v)
      store(sums[v], args.softmax + kPanelQueries + v * kLanes, Whole{});
}

template <int Vectors = kQueryVectors>
void attend_panel(const QueryPanelArgs& args) {
  if constexpr (Vectors > 1) {
    if (args.vectors < Vectors) return attend_panel<Vectors - 1>(args);
  }
  multiply_panel<Vectors>(
      {args.keys, args.count, args.key_stride, args.depth, 1}, args.queries, args.scores,
      [](const float* /*place*/, int /*vector*/) PLAIT_INLINE_LAMBDA { return splat(0.0F); });
  if (args.scale != 1 || args.cap > 0) scale_and_cap_scores(args);
  mask_scores<Vectors>(args);
  Floats shrinks[Vectors];
  weigh_scores(args, shrinks);
  multiply_panel<Vectors>({args.values, args.width, 1, args.count, args.value_stride}, args.scores,
                          args.results, [&](const float* place, int v) PLAIT_INLINE_LAMBDA {
                            return args.starts ? splat(0.0F) : load(place) * shrinks[v];
                          });
}

}  // namespace
}  // namespace plait::cpu
