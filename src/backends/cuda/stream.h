// A Session's CUDA stream.
#pragma once

#include "backends/cuda/driver.h"
#include "backends/gpu/device.h"

namespace plait::cuda {

std::unique_ptr<gpu::Stream> make_stream(Handle context, const gpu::Capabilities& device);

}  // namespace plait::cuda
