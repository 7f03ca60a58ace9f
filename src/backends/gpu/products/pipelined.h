// A product by kernels/pipelined.cl, which is the fastest on a device with warps.
#pragma once

#include "backends/gpu/job.h"

namespace plait::gpu {

bool suits_pipeline(const Job& job, const ConvGeometry& conv);
std::unique_ptr<Step> pipelined_product(const Job& job, const ConvGeometry& conv);

}  // namespace plait::gpu
