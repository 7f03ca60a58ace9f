// Batched float32 products with few rows or few columns, for which packing b does not pay.
#pragma once

#include "backends/cpu/job.h"

namespace plait::cpu {

// Null for any other product.
std::unique_ptr<Step> thin_matmul(const BatchMatMul& op, const Job& job);

}  // namespace plait::cpu
