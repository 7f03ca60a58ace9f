// Products of a few rows with a matrix that is read once, as it lies: a decoder's cache.
#pragma once

#include "backends/cpu/kernels/halves.h"

namespace plait::cpu {
namespace {

// With four vectors of sums for each, and a vector of input.
constexpr int kUnpackedRows = kRegisters > 16 ? 4 : 3;
// A cache lies on small pages, at the end of which the processor's own prefetching stops.
constexpr int64_t kCacheLookahead = 2048;

#if HWY_TARGET != HWY_SCALAR
// Stores the sum of a vector's blocks of four lanes.
template <class Tag>
PLAIT_INLINE void store_folded(Tag tag, hn::Vec<Tag> blocks, float* to) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    hn::StoreU(blocks, tag, to);
  } else {
    const hn::Half<Tag> half;
    store_folded(half, hn::LowerHalf(half, blocks) + hn::UpperHalf(half, blocks), to);
  }
}
#endif

// The sum of the lanes of each. Four together take half as long as one after another.
PLAIT_INLINE void store_sums_of_lanes(const Floats (&vectors)[4], float* to) {
#if HWY_TARGET == HWY_SCALAR
  for (int i = 0; i < 4; ++i) to[i] = hn::GetLane(vectors[i]);
#else
  const auto merged = [](Floats a, Floats b) PLAIT_INLINE_LAMBDA {
    return hn::InterleaveLower(kFloats, a, b) + hn::InterleaveUpper(kFloats, a, b);
  };
  store_folded(kFloats, merged(merged(vectors[0], vectors[2]), merged(vectors[1], vectors[3])), to);
#endif
}

// Each column of the matrix is contiguous, so each result is a dot product.
template <class T, int Rows>
struct ByColumns {
  static void run(const UnpackedArgs& shared) {
    const UnpackedArgs args = shared;
    int64_t c = 0;
    for (; c + 4 <= args.columns; c += 4) multiply<4>(args, c);
    for (; c < args.columns; ++c) multiply<1>(args, c);
  }

  template <int Columns>
  static PLAIT_INLINE void multiply(const UnpackedArgs& args, int64_t first) {
    const T* const columns = static_cast<const T*>(args.matrix) + first * args.matrix_stride;
    Floats sums[Rows][Columns];
    PLAIT_UNROLL for (auto& row : sums) { PLAIT_UNROLL for (Floats& sum : row) sum = splat(0.0F); }
    for_each_vector(0, args.depth, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
      fetch_ahead<Columns * kLanes * sizeof(T)>(columns,
                                                kCacheLookahead + i * int64_t{Columns * sizeof(T)});
      Floats inputs[Rows];
      PLAIT_UNROLL for (int r = 0; r < Rows; ++r) inputs[r] =
          load(args.input + r * args.input_stride + i, extent);
      PLAIT_UNROLL for (int c = 0; c < Columns; ++c) {
        const Floats terms = load(columns + c * args.matrix_stride + i, extent);
        PLAIT_UNROLL for (int r = 0; r < Rows; ++r) sums[r][c] =
            hn::MulAdd(inputs[r], terms, sums[r][c]);
      }
    });
    PLAIT_UNROLL for (int r = 0; r < Rows; ++r) {
      float* const to = args.output + r * args.columns + first;
      if constexpr (Columns == 4) store_sums_of_lanes(sums[r], to);
      if constexpr (Columns == 1) *to = hn::GetLane(hn::SumOfLanes(kFloats, sums[r][0]));
    }
  }
};

// Each row of the matrix is contiguous, so each row of results is a weighted sum of them.
template <class T, int Rows>
struct ByRows {
  static constexpr int kVectors = 4;
  // The matrix is taken in bands, which stay in the first cache while the tiles cross them.
  static constexpr int64_t kBand = 32;

  static void run(const UnpackedArgs& shared) {
    const UnpackedArgs args = shared;
    __builtin_memset(args.output, 0, Rows * args.columns * sizeof(float));
    for (int64_t begin = 0; begin < args.depth; begin += kBand) {
      const int64_t end = lesser(begin + kBand, args.depth);
      int64_t c = 0;
      for (; c + kVectors * kLanes <= args.columns; c += kVectors * kLanes) {
        add_band<kVectors>(args, begin, end, c, Whole{});
      }
      for_each_vector(c, args.columns, [&](int64_t at, auto extent) PLAIT_INLINE_LAMBDA {
        add_band<1>(args, begin, end, at, extent);
      });
    }
  }

  template <int Vectors, class Extent>
  static PLAIT_INLINE void add_band(const UnpackedArgs& args, int64_t begin, int64_t end,
                                    int64_t column, Extent extent) {
    Floats sums[Rows][Vectors];
    PLAIT_UNROLL for (auto& row : sums) { PLAIT_UNROLL for (Floats& sum : row) sum = splat(0.0F); }
    for (int64_t i = begin; i < end; ++i) {
      const T* const row = static_cast<const T*>(args.matrix) + i * args.matrix_stride + column;
      fetch_ahead<Vectors * kLanes * sizeof(T)>(row,
                                                kBand * args.matrix_stride * int64_t{sizeof(T)});
      Floats inputs[Rows];
      PLAIT_UNROLL for (int r = 0; r < Rows; ++r) inputs[r] =
          splat(args.input[r * args.input_stride + i]);
      PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
        const Floats terms = load(row + v * kLanes, extent);
        PLAIT_UNROLL for (int r = 0; r < Rows; ++r) sums[r][v] =
            hn::MulAdd(inputs[r], terms, sums[r][v]);
      }
    }
    PLAIT_UNROLL for (int r = 0; r < Rows; ++r) {
      PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
        float* to = args.output + r * args.columns + column + v * kLanes;
        store(load(to, extent) + sums[r][v], to, extent);
      }
    }
  }
};

template <class T, template <class, int> class Tile, int Rows = kUnpackedRows>
void multiply_unpacked(const UnpackedArgs& all) {
  UnpackedArgs args = all;
  // A lone row has too few sums to hide their latency, so four are two and two.
  for (; args.rows >= Rows && (Rows < 3 || args.rows != Rows + 1); args.rows -= Rows) {
    Tile<T, Rows>::run(args);
    args.input += Rows * args.input_stride;
    args.output += Rows * args.columns;
  }
  if constexpr (Rows > 1) multiply_unpacked<T, Tile, Rows - 1>(args);
}

}  // namespace
}  // namespace plait::cpu
