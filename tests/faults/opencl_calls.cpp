#include "opencl_calls.h"

#define CL_TARGET_OPENCL_VERSION 120
#pragma GCC visibility push(default)
#include <CL/cl.h>
#pragma GCC visibility pop
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <set>

namespace plait::test {
namespace {

std::mutex transfers_mutex;
std::set<cl_command_queue> transferring;

void set_transferring(cl_command_queue queue, bool is_so) {
  const std::lock_guard lock(transfers_mutex);
  if (is_so) transferring.insert(queue);
  if (!is_so) transferring.erase(queue);
}

void* loaders(const char* function) {
  static void* const kLoader = dlopen("libOpenCL.so.1", RTLD_NOW);
  return dlsym(kLoader, function);
}

template <class... Args>
cl_int unless_struck(cl_int (*function)(Args...), std::type_identity_t<Args>... args) {
  return opencl_calls().fault.strikes() ? CL_OUT_OF_RESOURCES : function(args...);
}

template <class Function, class... Args>
auto create_unless_struck(cl_int* status, Function function, Args... args) {
  *status = CL_OUT_OF_RESOURCES;
  const auto object = opencl_calls().fault.strikes() ? nullptr : function(args..., status);
  if (object != nullptr) ++opencl_calls().objects;
  return object;
}

template <class Object>
cl_int release(cl_int (*function)(Object), Object object) {
  --opencl_calls().objects;
  return function(object);
}

}  // namespace

bool OpenclCalls::is_transferring() {
  const std::lock_guard lock(transfers_mutex);
  return !transferring.empty();
}

OpenclCalls& opencl_calls() {
  static OpenclCalls calls;
  return calls;
}

#define LOADERS(function) reinterpret_cast<decltype(&::function)>(loaders(#function))

namespace {

size_t group_limit_of(cl_kernel kernel) {
  if (!opencl_calls().kernel_group_limit) return SIZE_MAX;
  cl_program program = nullptr;
  cl_device_id device = nullptr;
  std::array<char, 1024> options{};
  LOADERS(clGetKernelInfo)(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, nullptr);
  LOADERS(clGetProgramInfo)(program, CL_PROGRAM_DEVICES, sizeof device, &device, nullptr);
  const auto build_info = LOADERS(clGetProgramBuildInfo);
  build_info(program, device, CL_PROGRAM_BUILD_OPTIONS, options.size(), options.data(), nullptr);
  return opencl_calls().kernel_group_limit(options.data());
}

cl_int answer_with(const std::string& text, void* value, size_t* size) {
  if (size != nullptr) *size = text.size() + 1;
  if (value != nullptr) std::copy_n(text.c_str(), text.size() + 1, static_cast<char*>(value));
  return CL_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* data,
                      cl_int* status) {
  return create_unless_struck(status, LOADERS(clCreateBuffer), context, flags, size, data);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int* status) {
  return create_unless_struck(status, LOADERS(clCreateCommandQueue), context, device, properties);
}

cl_kernel clCreateKernel(cl_program program, const char* name, cl_int* status) {
  return create_unless_struck(status, LOADERS(clCreateKernel), program, name);
}

cl_int clReleaseMemObject(cl_mem buffer) { return release(LOADERS(clReleaseMemObject), buffer); }
cl_int clReleaseKernel(cl_kernel kernel) { return release(LOADERS(clReleaseKernel), kernel); }
cl_int clReleaseEvent(cl_event event) { return release(LOADERS(clReleaseEvent), event); }
cl_int clReleaseCommandQueue(cl_command_queue queue) {
  return release(LOADERS(clReleaseCommandQueue), queue);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
  return unless_struck(LOADERS(clSetKernelArg), kernel, index, size, value);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t* offset, const size_t* global, const size_t* local,
                              cl_uint waits, const cl_event* wait_list, cl_event* event) {
  if (*local > group_limit_of(kernel)) return CL_INVALID_WORK_GROUP_SIZE;
  return unless_struck(LOADERS(clEnqueueNDRangeKernel), queue, kernel, dimensions, offset, global,
                       local, waits, wait_list, event);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                            size_t size, const void* from, cl_uint waits, const cl_event* wait_list,
                            cl_event* event) {
  const cl_int status = unless_struck(LOADERS(clEnqueueWriteBuffer), queue, buffer, blocks, offset,
                                      size, from, waits, wait_list, event);
  opencl_calls().bytes_transferred += size;
  if (status == CL_SUCCESS) set_transferring(queue, blocks == CL_FALSE);
  return status;
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                           size_t size, void* to, cl_uint waits, const cl_event* wait_list,
                           cl_event* event) {
  const cl_int status = unless_struck(LOADERS(clEnqueueReadBuffer), queue, buffer, blocks, offset,
                                      size, to, waits, wait_list, event);
  opencl_calls().bytes_transferred += size;
  if (status == CL_SUCCESS) set_transferring(queue, blocks == CL_FALSE);
  if (status == CL_SUCCESS && event != nullptr) ++opencl_calls().objects;
  return status;
}

void* clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags,
                         size_t offset, size_t size, cl_uint waits, const cl_event* wait_list,
                         cl_event* event, cl_int* status) {
  *status = CL_OUT_OF_RESOURCES;
  if (opencl_calls().fault.strikes()) return nullptr;
  return LOADERS(clEnqueueMapBuffer)(queue, buffer, blocks, flags, offset, size, waits, wait_list,
                                     event, status);
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info what, size_t room, void* value,
                                size_t* size) {
  const cl_int status = LOADERS(clGetKernelWorkGroupInfo)(kernel, device, what, room, value, size);
  if (what == CL_KERNEL_WORK_GROUP_SIZE) {
    size_t& items = *static_cast<size_t*>(value);
    items = std::min(items, group_limit_of(kernel));
  }
  return status;
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint waits, const cl_event* wait_list,
                                   cl_event* event) {
  const cl_int status =
      unless_struck(LOADERS(clEnqueueMarkerWithWaitList), queue, waits, wait_list, event);
  if (status == CL_SUCCESS) ++opencl_calls().objects;
  return status;
}

cl_int clWaitForEvents(cl_uint count, const cl_event* events) {
  return unless_struck(LOADERS(clWaitForEvents), count, events);
}

cl_int clFlush(cl_command_queue queue) {
  ++opencl_calls().flushes;
  return unless_struck(LOADERS(clFlush), queue);
}

// A lost device does nothing more, whereas after one failed wait the commands go on.
cl_int clFinish(cl_command_queue queue) {
  const bool fails = opencl_calls().fault.strikes();
  if (fails && !opencl_calls().fault.is_lasting()) return CL_OUT_OF_RESOURCES;
  const cl_int status = LOADERS(clFinish)(queue);
  set_transferring(queue, false);
  return fails ? CL_OUT_OF_RESOURCES : status;
}

cl_int clGetEventInfo(cl_event event, cl_event_info what, size_t room, void* value, size_t* size) {
  return unless_struck(LOADERS(clGetEventInfo), event, what, room, value, size);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                      const char* options, void(CL_CALLBACK* notify)(cl_program, void*),
                      void* data) {
  if (opencl_calls().builds_left-- <= 0) return CL_OUT_OF_RESOURCES;
  return LOADERS(clBuildProgram)(program, count, devices, options, notify, data);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t room, void* value,
                       size_t* size) {
  const OpenclCalls& calls = opencl_calls();
  if (what == CL_DEVICE_PROFILE && !calls.profile.empty())
    return answer_with(calls.profile, value, size);
  if (what == CL_DEVICE_EXTENSIONS && !calls.extensions.empty())
    return answer_with(calls.extensions, value, size);
  const cl_int status = LOADERS(clGetDeviceInfo)(device, what, room, value, size);
  if (what == CL_DEVICE_TYPE && calls.passes_for_gpu) {
    *static_cast<cl_device_type*>(value) = CL_DEVICE_TYPE_GPU;
  }
  return status;
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

}  // namespace plait::test
