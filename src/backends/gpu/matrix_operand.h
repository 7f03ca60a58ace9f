// An operand that a kernel reaches as a batch of matrices, through kernels/matrices.cl.
#pragma once

#include <numeric>

#include "backends/gpu/job.h"
#include "graph/ops/attention.h"

namespace plait::gpu {

class MatrixLayout {
 public:
  MatrixLayout() = default;
  MatrixLayout(const HeadMatrices& matrices, int64_t columns, DType dtype, int64_t first = 0)
      : layout_{narrow(first), walk_of(matrices.heads, matrices.head_strides),
                narrow(matrices.row_stride), narrow(matrices.column_stride)},
        dtype_(dtype) {
    if (matrices.column_stride != 1) return;
    unit_ = std::gcd(std::gcd(first, columns), matrices.row_stride);
    for (const int stride : layout_.batch.strides) unit_ = std::gcd(unit_, stride);
  }

  DType dtype() const { return dtype_; }
  // Whether its rows are whole runs of so many elements, each at a multiple of that.
  bool has_runs_of(int64_t elements) const { return unit_ % elements == 0; }
  // For reaching it an element at a time.
  const Matrices& layout() const { return layout_; }
  // The same, but it allows vector accesses if the operand's address does.
  template <class Operand>
  Matrices layout_of(const Operand& operand, const LaunchList& launches) const {
    Matrices layout = layout_;
    layout.is_aligned = int{has_runs_of(4) && launches.is_aligned(operand, block_bytes(dtype_))};
    return layout;
  }

 private:
  Matrices layout_{};
  DType dtype_ = DType::f32;
  int64_t unit_ = 1;
};

// An absent one has neither part.
struct MatrixOperand : MatrixLayout {
  Input input;

  Matrices layout_in(const LaunchList& launches) const { return layout_of(input, launches); }
};

}  // namespace plait::gpu
