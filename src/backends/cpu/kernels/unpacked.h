// Products of a few rows with a matrix that is read once, as it lies: a decoder's cache.
#pragma once

#include "backends/cpu/kernels/simd.h"

namespace plait::cpu {
namespace {

// Each column of the matrix is contiguous, so each result is a dot product.
template <int Rows>
struct ByColumns {
  static void run(const UnpackedArgs& args) {
    const float* column = args.matrix;
    for (int64_t c = 0; c < args.columns; ++c, column += args.matrix_stride) {
      Floats sums[Rows];
      PLAIT_UNROLL for (Floats& sum : sums) sum = splat(0.0F);
      for_each_vector(0, args.depth, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
        const Floats terms = load(column + i, extent);
        PLAIT_UNROLL for (int r = 0; r < Rows; ++r) {
          sums[r] =
              hn::MulAdd(load(args.input + r * args.input_stride + i, extent), terms, sums[r]);
        }
      });
      PLAIT_UNROLL for (int r = 0; r < Rows; ++r) {
        args.output[r * args.columns + c] = hn::GetLane(hn::SumOfLanes(kFloats, sums[r]));
      }
    }
  }
};

// Each row of the matrix is contiguous, so each row of results is a weighted sum of them.
template <int Rows>
struct ByRows {
  // Enough sums to hide the latency of a multiply-add, and few enough for the registers.
  static constexpr int kVectors = Rows > 2 && kRegisters == 16 ? 2 : 4;
  // The matrix is taken in bands, which stay in the first cache while the tiles cross them.
  static constexpr int64_t kBand = 32;

  static void run(const UnpackedArgs& args) {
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
      PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
        const Floats terms =
            load(args.matrix + i * args.matrix_stride + column + v * kLanes, extent);
        PLAIT_UNROLL for (int r = 0; r < Rows; ++r) {
          sums[r][v] = hn::MulAdd(splat(args.input[r * args.input_stride + i]), terms, sums[r][v]);
        }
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

template <template <int> class Tile, int Rows = 4>
void multiply_unpacked(const UnpackedArgs& all) {
  UnpackedArgs args = all;
  for (; args.rows >= Rows; args.rows -= Rows) {
    Tile<Rows>::run(args);
    args.input += Rows * args.input_stride;
    args.output += Rows * args.columns;
  }
  if constexpr (Rows > 1) multiply_unpacked<Tile, Rows - 1>(args);
}

}  // namespace
}  // namespace plait::cpu
