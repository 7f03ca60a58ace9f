// A fully connected layer, or any convolution but a depthwise one, ready to compute any part of its
// output.
#pragma once

#include "backends/cpu/drivers/band.h"
#include "backends/cpu/drivers/gatherer.h"
#include "backends/cpu/drivers/tiling.h"
#include "backends/cpu/packing/product_operands.h"
#include "backends/cpu/selection/kernel_choice.h"

namespace plait::cpu {

class DenseRows {
 public:
  using Piece = Tiling::Piece;

  // Its tiling is for so many threads.
  DenseRows(const Blocking& blocking, const Job& job, int threads);

  const ConvGeometry& conv() const { return layout().conv(); }
  const WeightLayout& layout() const { return operands_.layout(); }
  const ProductOperands& operands() const { return operands_; }
  const Tiling& tiling() const { return tiling_; }
  // For profiles.
  std::string name() const;
  size_t scratch_bytes() const;
  int64_t cycles() const { return product_cycles(layout()); }

  // In both, `ready` is at the first pixel to compute.
  void run(const Piece& piece, const std::byte* input, const ProductOperands::Ready& ready,
           std::byte* scratch, const Cancellation& cancellation = kNeverCancelled) const;
  // The pixels are whole rows of one image.
  void run(int64_t first_pixel, int64_t pixels, const std::byte* input,
           const ProductOperands::Ready& ready, std::byte* scratch) const;

 private:
  void multiply(const Piece& piece, const std::byte* window, const ProductOperands::Ready& ready,
                std::byte* scratch) const;
  void multiply_in_place(std::span<const Panel> panels, ProductArgs& args, const std::byte* window,
                         const std::byte* weights, int32_t* sums) const;
  std::span<const Panel> multiply_abreast(std::span<const Panel> panels, const ProductArgs& args,
                                          const std::byte* window, const std::byte* weights) const;

  KernelChoice choice_;
  const ProductKernels& kernels_;
  ProductOperands operands_;
  BandReader reader_;
  Tiling tiling_;
  Gatherer gatherer_;
  int64_t slice_pixels_;
  size_t staging_bytes_;
  StepTable<int64_t> pixel_offsets_;
  StepTable<int64_t> segment_offsets_;
  std::vector<int32_t> zero_points_;
};

}  // namespace plait::cpu
