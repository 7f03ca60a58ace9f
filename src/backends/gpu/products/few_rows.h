// A product by kernels/row_product.cl, such as a classifier's last layer or a decoder's every one.
#pragma once

#include "backends/gpu/job.h"

namespace plait::gpu {

inline constexpr int64_t kFewRows = 4;

bool suits_row_product(const Job& job, const ConvGeometry& conv);
std::unique_ptr<Step> row_product(const Job& job, const ConvGeometry& conv);

}  // namespace plait::gpu
