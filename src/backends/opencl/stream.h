// An in-order command queue. OpenCL 1.2 has no graphs, so a recording is a list of launches.
#pragma once

#include "backends/gpu/device.h"
#include "backends/opencl/api.h"

namespace plait::opencl {

std::unique_ptr<gpu::Stream> make_stream(cl_context context, cl_device_id device);

}  // namespace plait::opencl
