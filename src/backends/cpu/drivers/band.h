// The input rows that one band of a dense product reads, in the form that the kernel wants.
//
// Rows of whole words that need no padding are read where they lie. Others are staged in scratch:
// copied once, with their padding written out and int8 converted, so the kernel has no edge to
// think of.
#pragma once

#include "backends/cpu/packing/packing.h"
#include "backends/step_table.h"

namespace plait::cpu {

class BandReader {
 public:
  BandReader(const WeightLayout& layout, const Tensor& input, const ProductKernels& kernels);

  size_t element_bytes() const { return staged_bytes_; }
  // For a band of this many output rows.
  size_t scratch_bytes(int64_t rows) const;
  StepTable<int64_t> pixel_offsets(int64_t rows, const MemoryBudget& memory) const;
  StepTable<int64_t> segment_offsets(const WeightLayout& layout, const MemoryBudget& memory) const;

  // Returns where the window of the band's first pixel starts. `zero` is the staged padding.
  const std::byte* read(const std::byte* input, int32_t zero, int64_t image, int64_t first_row,
                        int64_t rows, std::byte* scratch) const;

 private:
  int64_t offset_of(int64_t row, int64_t column) const;
  std::byte* fill(std::byte* to, int64_t pixels, int32_t zero) const;
  std::byte* stage(const std::byte* from, std::byte* to, int64_t pixels) const;

  ConvGeometry conv_;
  const ProductKernels& kernels_;
  size_t input_bytes_;
  size_t staged_bytes_;
  int64_t width_;  // of a row as the kernel sees it
  bool staged_;
};

}  // namespace plait::cpu
