// An operand that a kernel reads as a batch of matrices, through kernels/matrices.cl.
#pragma once

#include "backends/gpu/job.h"
#include "graph/ops/attention.h"

namespace plait::gpu {

class MatrixOperand {
 public:
  MatrixOperand() = default;  // an absent one
  MatrixOperand(Input input, const HeadMatrices& matrices, int64_t columns)
      : input_(std::move(input)),
        layout_{walk_of(matrices.heads, matrices.head_strides), narrow(matrices.row_stride),
                narrow(matrices.column_stride)},
        has_whole_quads_(matrices.column_stride == 1 && matrices.row_stride % 4 == 0 &&
                         columns % 4 == 0) {}

  const Input& input() const { return input_; }
  // For reading it an element at a time.
  const Matrices& layout() const { return layout_; }
  // The same, but it allows vector loads if the operand's address does.
  Matrices layout_in(const LaunchList& launches) const {
    Matrices layout = layout_;
    layout.is_aligned =
        int{has_whole_quads_ && launches.region_of(input_).start.offset % kVectorBytes == 0};
    return layout;
  }

 private:
  Input input_;
  Matrices layout_{};
  bool has_whole_quads_ = false;
};

}  // namespace plait::gpu
