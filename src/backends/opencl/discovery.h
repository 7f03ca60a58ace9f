// Finds the OpenCL devices, chooses one, and asks what it can do.
#pragma once

#include "backends/gpu/device.h"
#include "backends/opencl/api.h"

namespace plait::opencl {

struct ChosenDevice {
  cl_platform_id platform;
  cl_device_id id;
  gpu::Capabilities capabilities;
  uint64_t largest_buffer;
};

// `choice` is a number, part of a name, or empty for the first GPU or else the first device.
// Throws, with the remedy, if there is none such or if the kernels cannot run on it.
ChosenDevice choose_device(const std::string& choice);

}  // namespace plait::opencl
