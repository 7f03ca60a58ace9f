// OpenCL programs, from source or from the driver's own binaries.
#pragma once

#include "backends/gpu/device.h"
#include "backends/opencl/api.h"

namespace plait::opencl {

// A file of dialect/, which the build embeds.
std::string_view dialect_source(std::string_view file);

std::unique_ptr<gpu::Program> compile_program(cl_context context, cl_device_id device,
                                              const gpu::Source& source);
// Null if the driver will not have the binary.
std::unique_ptr<gpu::Program> load_program(cl_context context, cl_device_id device,
                                           const gpu::Source& source, std::string_view binary);

// Of a program that one of those two made.
KernelHandle create_kernel(const gpu::Program& program, const char* name);

}  // namespace plait::opencl
