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
  // The first output pixel of a tile, and the input image that it reads.
  struct Tile {
    const float* image;
    int64_t row;
    int64_t column;
  };

  // The plan and the operands outlive it. `largest_weight` is an absolute value, or NaN.
  UnevenTiles(const WinogradPlan& plan, const ProductOperands& operands, float largest_weight,
              const Job& job);

  // Judges that tile and those to the right of it, one for each element.
  void mark(Tile tile, std::span<bool> is_uneven) const;

  // The direct weights are not kept, since most models never need them. `pack` makes one panel of
  // them in scratch, where `compute` finds it.
  size_t scratch_bytes() const { return panel_bytes_ + patch_bytes_; }
  void pack(const Panel& panel, std::byte* scratch) const;
  // `ready` is at the first pixel of the output image.
  void compute(const Tile& tile, const Panel& panel, const ProductOperands::Ready& ready,
               std::byte* scratch) const;

 private:
  // Input positions along one axis, without the padding.
  struct Span {
    int64_t begin;
    int64_t end;

    // The same for `count` positions from where the window of an output position starts.
    static Span of(const SlidingAxis& axis, int64_t position, int64_t count);
  };

  // Whether each of these spans of rows, crossed with each span of columns, holds such a value.
  using Spans = InlineVector<Span, 4>;
  bool all_reach(float size, const float* image, const Spans& rows, const Spans& columns) const;
  static Spans windows(const SlidingAxis& axis, int64_t first, int64_t outputs);
  static Spans shared_positions(const SlidingAxis& axis, int64_t first, int64_t outputs);

  float largest_in(const float* image, Span rows, Span columns) const;
  void stage(const Tile& tile, float* patch) const;

  const WinogradPlan& plan_;
  const ConvGeometry& conv_;
  const ProductOperands& operands_;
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
