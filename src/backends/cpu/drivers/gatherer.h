// The rows of a gathered product (kernels/gathered/table.h), in a thread's scratch.
#pragma once

#include "backends/cpu/packing/packing.h"

namespace plait::cpu {

class Gatherer {
 public:
  // For the ordinary product, it needs no scratch and takes any number of pixels.
  Gatherer(const WeightLayout& layout, int64_t band_pixels, bool may_pair);

  int64_t most_pixels() const { return most_pixels_; }
  size_t scratch_bytes() const { return note_bytes_ + row_bytes_ + sum_bytes_ + widened_bytes_; }
  void multiply(const ProductArgs& args, const std::byte* weights, std::span<const Panel> panels,
                std::byte* scratch) const;

 private:
  const GatheredKernels* kernels_;
  GatheredRows rows_{};
  int64_t most_pixels_ = INT64_MAX;
  size_t note_bytes_ = 0;
  size_t row_bytes_ = 0;
  size_t sum_bytes_ = 0;
  size_t widened_bytes_ = 0;
};

}  // namespace plait::cpu
