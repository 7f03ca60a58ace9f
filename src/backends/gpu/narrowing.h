// Which tensors are kept in 16 bits, under a precision that has them.
//
// Only those that a product, an attention or a pool reads gain by it. All the others stay float32,
// and so does any that meets a kernel which takes nothing else. In a transformer that normalizes
// before each layer, the residual stream therefore neither loses precision nor overflows.
#pragma once

#include "backends/fusion.h"

namespace plait::gpu {

std::vector<TensorId> tensors_to_narrow(std::span<const Group> groups, const Partition& partition);

}  // namespace plait::gpu
