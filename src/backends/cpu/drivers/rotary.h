// Reads the rows of a float32 tensor that a Rotary may make, without that tensor having to exist.
#pragma once

#include "backends/cpu/job.h"

namespace plait::cpu {

class RotatedRows {
 public:
  // `rotary` is the tensor's producer, if that is to be done here.
  RotatedRows(const Graph& graph, TensorId tensor, std::optional<OperationId> rotary,
              const Kernels& kernels);

  // The row that starts at that element. If it has to be made, it is made in `room`.
  const float* at(const Frame& frame, int64_t element, float* room) const;

 private:
  TensorId source_;
  TensorId cosines_ = kAbsent;
  TensorId sines_ = kAbsent;
  int64_t size_ = 0;
  RotaryArgs args_{};
  HeadMatrices angles_;
  decltype(Kernels::rotate) rotate_;
};

}  // namespace plait::cpu
