// Attention as one step, whose scores exist only a few rows at a time.
#pragma once

#include "backends/cpu/job.h"

namespace plait::cpu {

// An operand as it lies in memory, which may be within the tensor that it is a view of.
struct StoredMatrices {
  TensorId tensor = kAbsent;
  HeadMatrices dense;  // as it would lie if it were no view
  int64_t matrix_elements = 1;
  HeadMatrices stored;  // its heads are the operand's own, before they broadcast

  int64_t row_at(int64_t head, int64_t row = 0) const {
    return stored.row_at(dense.row_at(head) / matrix_elements, row);
  }
};

// An Attention, with the reshapes and transpositions around it that have become strides.
struct FusedAttention {
  std::vector<OperationId> operations;  // the Attention, then the rest in order
  std::vector<StoredMatrices> inputs;   // the columns of a mask are adjacent, or all the same
  StoredMatrices output;                // its columns are adjacent

  OperationId last() const { return std::ranges::max(operations); }
};

// `job` is that of any of its operations.
std::unique_ptr<Step> drive(const FusedAttention& attention, const Job& job);

}  // namespace plait::cpu
