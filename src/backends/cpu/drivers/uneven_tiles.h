// The tiles that Winograd's method would get wrong, and the plain sum that computes them instead.
//
// The transforms mix all the pixels of a tile, so every output gets the rounding error of the
// largest, and the NaN of any, whether or not its own window holds that pixel. A tile is even if
// that does no harm: nothing can overflow, and each window holds a value not much smaller than the
// largest.
#pragma once

#include "backends/cpu/drivers/winograd.h"
#include "backends/cpu/packing/product_operands.h"

namespace plait::cpu {

class UnevenTiles {
 public:
  // The plan outlives it. `largest_weight` is an absolute value, or NaN.
  UnevenTiles(const WinogradPlan& plan, float largest_weight, const Job& job);

  // `sizes` has the largest absolute value, or NaN, in each of the tile's patches.
  bool is_even(const WinogradTile& tile, std::span<const float> sizes, const float* input) const;

  // The direct weights are not kept, since most models never need them. `pack` makes one panel of
  // them in scratch, where `compute` finds it.
  size_t scratch_bytes() const { return panel_bytes_ + patch_bytes_; }
  void pack(const Panel& panel, std::byte* scratch) const;
  void compute(const WinogradTile& tile, const float* input, const Panel& panel,
               const ProductOperands::Ready& ready, std::byte* scratch) const;

 private:
  // Some of a tile's inputs along one axis.
  struct Span {
    int64_t begin;
    int64_t end;

    // The window of one of its outputs, without the padding.
    static Span window(const TileAxis& axis, const TileSpan& tile, int64_t output) {
      return {std::max<int64_t>(output, tile.begin),
              std::min<int64_t>(output + axis.window.size, tile.end)};
    }
  };

  bool reaches(float size, const float* pixel) const;
  bool corners_reach(float size, const WinogradTile& tile, const float* input) const;
  bool windows_reach(float size, const WinogradTile& tile, const float* input) const;
  const float* pixel_of(const WinogradTile& tile, int64_t y, int64_t x, const float* input) const {
    return input + plan_.input_pixel(tile, y, x) * conv_.input_channels;
  }
  void stage(const WinogradTile& tile, const float* input, float* patch) const;

  const WinogradPlan& plan_;
  const ConvGeometry& conv_;
  const Tensor& weights_;
  const Kernels& kernels_;
  const ProductKernels& products_;
  float largest_input_;
  size_t panel_bytes_;
  size_t patch_bytes_;
  // Within the patch, which is one tile's input with its padding written out.
  std::vector<int64_t> pixel_offsets_;
  std::vector<int64_t> segment_offsets_;
};

}  // namespace plait::cpu
