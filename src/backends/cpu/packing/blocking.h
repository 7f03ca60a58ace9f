// Computes a block of neighbouring output pixels as one pixel with that many times the channels.
//
// Each pixel of the block gets its own copy of the filter, shifted or thinned out and padded with
// zeros. That makes an ordinary convolution of a transposed one, and fills the vectors of one that
// has few output channels. An infinite or NaN input spoils the whole block, which
// drivers/blocked.cpp then mends.
#pragma once

#include <optional>

#include "graph/ops/products.h"

namespace plait::cpu {

struct BlockAxis {
  int64_t pixels;   // in a block
  int64_t skipped;  // pixels that are computed, but lie before the output
  int64_t outputs;

  int64_t stored_taps;
  int64_t first_tap;
  int64_t per_tap;
  int64_t per_pixel;

  static BlockAxis none(const SlidingAxis& axis) { return {1, 0, axis.output, axis.size, 0, 1, 0}; }

  // The tap of the stored filter that a tap of the block's holds for a pixel, or -1.
  int64_t stored_tap(int64_t pixel, int64_t tap) const {
    const int64_t stored = first_tap + tap * per_tap + pixel * per_pixel;
    return stored >= 0 && stored < stored_taps ? stored : -1;
  }
};

// Some blocks, counted through all images, and some of their channels.
struct BlockRange {
  int64_t begin;
  int64_t end;
  int64_t first_channel;
  int64_t end_channel;
};

struct Blocking {
  ConvGeometry conv;  // over blocks, but with the strides of the stored filter
  BlockAxis height;
  BlockAxis width;

  static Blocking none(const ConvGeometry& conv) {
    return {conv, BlockAxis::none(conv.height), BlockAxis::none(conv.width)};
  }
  // A [depth, columns] matrix with these strides, as the filter of a single pixel.
  static Blocking matrix(int64_t depth, int64_t columns, int64_t row_stride,
                         int64_t column_stride) {
    const SlidingAxis point{1, 1, 1, 1, 1, 0};
    return none({1, point, point, depth, columns, 1, {column_stride, 0, 0, row_stride}});
  }
  static Blocking transposed(const TransposeConv::Geometry& conv);
  // Nothing unless it saves much.
  static std::optional<Blocking> widened(const ConvGeometry& conv, int lanes);

  // A convolution along one row, as one along a column, with its pixels in the same order. Bands
  // are made of rows, so a long recording would otherwise be staged whole.
  Blocking upright() const;

  int64_t pixels() const { return height.pixels * width.pixels; }
  bool is_the_output() const { return pixels() == 1 && height.skipped == 0 && width.skipped == 0; }
  // Whether some pixel's filter has a tap that the stored one lacks.
  bool has_zeros() const { return conv.taps() * pixels() > height.stored_taps * width.stored_taps; }
  int64_t stored_channels() const { return conv.output_channels / pixels(); }

  // Copies a part of the blocks to its places in the output. `blocks` is at the part's first one.
  void unfold(const BlockRange& part, const std::byte* blocks, int64_t element_bytes,
              std::byte* output) const;
};

}  // namespace plait::cpu
