// Multiplies blocks of rows by part of one head's keys or values.
#pragma once

#include "backends/cpu/job.h"
#include "backends/cpu/packing/packing.h"

namespace plait::cpu {

// A multiple of every tile's height, and enough to pay for a pass over the keys.
inline constexpr int64_t kBlockRows = 48;

class HeadProduct {
 public:
  using Span = Attention::Span;

  struct Matrix {
    int64_t depth;
    int64_t columns;
    int64_t depth_stride;
    int64_t column_stride;
  };

  struct Rows {
    const float* data;  // at the first of the depths that take part
    int64_t count;      // at most kBlockRows
    int64_t stride;
  };

  // For few rows, the matrix is read as it lies if its strides allow. Otherwise it is packed.
  HeadProduct(const Matrix& matrix, const Tensor& tensor, bool has_few_rows,
              const InstructionSet& set);

  int64_t packed_floats() const;
  // Gives the matrix in the form that `multiply` takes.
  const float* prepare(const float* matrix, float* packed) const;
  // The fewest columns that hold these, and that `multiply` can compute.
  Span covering(Span columns) const;
  // The output is dense.
  void multiply(const Rows& rows, const float* prepared, Span depths, Span columns,
                float* output) const;

 private:
  void multiply_packed(const Rows& rows, const float* packed, Span depths, Span columns,
                       float* output) const;

  Matrix matrix_;
  const Kernels& kernels_;
  const ProductKernels& products_;
  std::optional<WeightLayout> layout_;
};

}  // namespace plait::cpu
