// The integer product without its epilogue, for recurrent cells, which rescale in fixed point.
#pragma once

#include "backends/cpu/kernels/product.h"

namespace plait::cpu {
namespace {

template <class T, int Pixels, int Vectors>
PLAIT_INLINE void store_tile_sums(const ProductArgs& args, int64_t pixel) {
  ProductTile<T, Pixels, Vectors> tile;
  tile.start(args, pixel);
  Lookahead ahead(args, Vectors * kByteLanes, Pixels, kStepWords<T>);
  tile.accumulate(args, pixel, ahead);
  constexpr int kLast = Vectors - 1;
  const Part last{static_cast<int>(args.channels - kLast * kLanes)};
  PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) {
    int32_t* row = static_cast<int32_t*>(args.epilogue.output) +
                   (pixel + p) * args.epilogue.output_stride + args.channel;
    PLAIT_UNROLL for (int v = 0; v < kLast; ++v) {
      store_lanes(kInts, tile.sums[p][v], row + v * kLanes, Whole{});
    }
    store_lanes(kInts, tile.sums[p][kLast], row + kLast * kLanes, last);
  }
}

template <class T, int Vectors = kPanelVectors<T>>
void product_sums(const ProductArgs& args) {
  if constexpr (Vectors > 1) {
    if (args.channels <= (Vectors - 1) * kLanes) return product_sums<T, Vectors - 1>(args);
  }
  constexpr int kPixels = 4;
  int64_t pixel = 0;
  for (; pixel + kPixels <= args.pixels; pixel += kPixels) {
    store_tile_sums<T, kPixels, Vectors>(args, pixel);
  }
  for (; pixel < args.pixels; ++pixel) store_tile_sums<T, 1, Vectors>(args, pixel);
}

}  // namespace
}  // namespace plait::cpu
