// For back ends whose layout is NCHW. Only tensors of rank 4 differ from the graph's NHWC.
#pragma once

#include "graph/tensor.h"

namespace plait {

// `tensor` has the graph's NHWC shape either way.
void to_nchw(const Tensor& tensor, const std::byte* nhwc, std::byte* nchw);
void from_nchw(const Tensor& tensor, const std::byte* nchw, std::byte* nhwc);

}  // namespace plait
