// The functions of OpenCL's loader, which is opened at run time. The plug-in does not link it, so a
// package need not bring one: a driver may work only with the loader that came with it.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

namespace plait::opencl {

void* loader_symbol(const char* name);

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses)
struct Loader {
#define PLAIT_FUNCTION(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(loader_symbol(#name))
  PLAIT_FUNCTION(clBuildProgram);
  PLAIT_FUNCTION(clCreateBuffer);
  PLAIT_FUNCTION(clCreateCommandQueue);
  PLAIT_FUNCTION(clCreateContext);
  PLAIT_FUNCTION(clCreateKernel);
  PLAIT_FUNCTION(clCreateProgramWithBinary);
  PLAIT_FUNCTION(clCreateProgramWithSource);
  PLAIT_FUNCTION(clEnqueueCopyBuffer);
  PLAIT_FUNCTION(clEnqueueMapBuffer);
  PLAIT_FUNCTION(clEnqueueMarkerWithWaitList);
  PLAIT_FUNCTION(clEnqueueNDRangeKernel);
  PLAIT_FUNCTION(clEnqueueReadBuffer);
  PLAIT_FUNCTION(clEnqueueUnmapMemObject);
  PLAIT_FUNCTION(clEnqueueWriteBuffer);
  PLAIT_FUNCTION(clFinish);
  PLAIT_FUNCTION(clFlush);
  PLAIT_FUNCTION(clGetDeviceIDs);
  PLAIT_FUNCTION(clGetDeviceInfo);
  PLAIT_FUNCTION(clGetEventInfo);
  PLAIT_FUNCTION(clGetKernelWorkGroupInfo);
  PLAIT_FUNCTION(clGetPlatformIDs);
  PLAIT_FUNCTION(clGetPlatformInfo);
  PLAIT_FUNCTION(clGetProgramBuildInfo);
  PLAIT_FUNCTION(clGetProgramInfo);
  PLAIT_FUNCTION(clReleaseCommandQueue);
  PLAIT_FUNCTION(clReleaseContext);
  PLAIT_FUNCTION(clReleaseEvent);
  PLAIT_FUNCTION(clReleaseKernel);
  PLAIT_FUNCTION(clReleaseMemObject);
  PLAIT_FUNCTION(clReleaseProgram);
  PLAIT_FUNCTION(clSetKernelArg);
  PLAIT_FUNCTION(clWaitForEvents);
#undef PLAIT_FUNCTION
};
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)

// Throws if there is none.
const Loader& loader();

}  // namespace plait::opencl
