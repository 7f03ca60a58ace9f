// The opencl back end's two kinds of stored file, read over a mock driver with one GPU.
#include "fuzz/stored_file.h"

#if PLAIT_HAS_OPENCL

#include <cstring>

#include "backends/gpu/products/choices.h"
#include "backends/gpu/programs.h"
#include "backends/opencl/device.h"

namespace plait::fuzz {
namespace {

constexpr std::string_view kDriverBinary = "what the driver\ncompiled";

template <class Object>
Object mock_object(cl_int* status = nullptr) {
  static int target = 0;
  if (status != nullptr) *status = CL_SUCCESS;
  return reinterpret_cast<Object>(&target);
}

template <class Object>
cl_int list_one(Object* objects, cl_uint* count) {
  if (objects != nullptr) *objects = mock_object<Object>();
  if (count != nullptr) *count = 1;
  return CL_SUCCESS;
}

template <class Value>
cl_int answer(const Value& value, size_t room, void* to, size_t* size) {
  if (to != nullptr) std::memcpy(to, &value, std::min(room, sizeof value));
  if (size != nullptr) *size = sizeof value;
  return CL_SUCCESS;
}

std::shared_ptr<const opencl::Device> mock_device() {
  static const auto device = std::make_shared<const opencl::Device>("");
  return device;
}

void choose_method(const DiskCache& disk) {
  const SlidingAxis axis{.input = 4, .output = 4, .size = 1, .stride = 1, .dilation = 1};
  const gpu::Problem problem{{1, axis, axis, 8, 8, 1}, DType::f32};
  gpu::Choices(mock_device()->capabilities(), KernelSearch::measure, disk)
      .choose(
          problem, [](const gpu::Method& /*method*/) { return true; },
          [](const gpu::Method& /*method*/) { return 1.0; });
}

void build_program(const DiskCache& disk) {
  gpu::Programs(mock_device(), {}).get({.file = "convert.cl"}, disk)->program();
}

}  // namespace

void read_opencl_methods(std::string_view input) {
  static const StoredFile file(choose_method);
  insist(succeeds([&] { choose_method(file.damaged_by(input)); }), "damage is no error");
}

void read_opencl_program(std::string_view input) {
  static const StoredFile file(build_program);
  insist(succeeds([&] { build_program(file.damaged_by(input)); }), "damage is no error");
}

// These take the place of the loader's, and are looked up by name.
#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-*)
extern "C" {

cl_int clGetPlatformIDs(cl_uint, cl_platform_id* platforms, cl_uint* count) {
  return list_one(platforms, count);
}

cl_int clGetDeviceIDs(cl_platform_id, cl_device_type, cl_uint, cl_device_id* devices,
                      cl_uint* count) {
  return list_one(devices, count);
}

cl_int clGetPlatformInfo(cl_platform_id, cl_platform_info, size_t room, void* to, size_t* size) {
  return answer("mock", room, to, size);
}

cl_int clGetDeviceInfo(cl_device_id, cl_device_info what, size_t room, void* to, size_t* size) {
  switch (what) {
    case CL_DEVICE_NAME:
    case CL_DEVICE_VERSION:
    case CL_DRIVER_VERSION: return answer("OpenCL 1.2", room, to, size);
    case CL_DEVICE_TYPE: return answer(cl_device_type{CL_DEVICE_TYPE_GPU}, room, to, size);
    case CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS: return answer(cl_uint{1}, room, to, size);
    default: return answer(cl_ulong{1 << 15}, room, to, size);  // any limit, or "yes"
  }
}

cl_context clCreateContext(const cl_context_properties*, cl_uint, const cl_device_id*,
                           void (*)(const char*, const void*, size_t, void*), void*,
                           cl_int* status) {
  return mock_object<cl_context>(status);
}

cl_program clCreateProgramWithSource(cl_context, cl_uint, const char**, const size_t*,
                                     cl_int* status) {
  return mock_object<cl_program>(status);
}

cl_program clCreateProgramWithBinary(cl_context, cl_uint, const cl_device_id*, const size_t* sizes,
                                     const unsigned char** binaries, cl_int*, cl_int* status) {
  insist(std::string_view(reinterpret_cast<const char*>(*binaries), *sizes) == kDriverBinary,
         "no damaged binary reaches the driver");
  return mock_object<cl_program>(status);
}

cl_int clBuildProgram(cl_program, cl_uint, const cl_device_id*, const char*,
                      void (*)(cl_program, void*), void*) {
  return CL_SUCCESS;
}

cl_int clGetProgramInfo(cl_program, cl_program_info what, size_t room, void* to, size_t* size) {
  if (what == CL_PROGRAM_BINARY_SIZES) return answer(kDriverBinary.size(), room, to, size);
  if (what == CL_PROGRAM_KERNEL_NAMES) return answer("", room, to, size);
  kDriverBinary.copy(*static_cast<char**>(to), kDriverBinary.size());
  return CL_SUCCESS;
}

cl_int clReleaseProgram(cl_program) { return CL_SUCCESS; }
cl_int clReleaseContext(cl_context) { return CL_SUCCESS; }
}
// NOLINTEND(readability-*)
#pragma GCC visibility pop

}  // namespace plait::fuzz

#else

void plait::fuzz::read_opencl_methods(std::string_view /*input*/) {}
void plait::fuzz::read_opencl_program(std::string_view /*input*/) {}

#endif
