// Lets the Compute Library, which is written for Mali, run on PoCL. It stands in front of the
// OpenCL loader and changes four of its functions; the loader supplies all the others.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <array>
#include <cstring>
#include <string>
#include <string_view>

namespace {

#define LOADERS(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

// Such as "#define convert_int4 convert_int4", which hides the function that PoCL's macro names.
bool defines_itself(std::string_view line) {
  constexpr std::string_view kDefine = "#define ";
  if (!line.starts_with("#define convert_")) return false;
  line.remove_prefix(kDefine.size());
  return line.substr(0, line.find(' ')) == line.substr(line.rfind(' ') + 1);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

// Claims the non-uniform work-groups that the library insists on.
cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t room, void* value,
                       size_t* size) {
  if (what != CL_DEVICE_EXTENSIONS)
    return LOADERS(clGetDeviceInfo)(device, what, room, value, size);
  constexpr char kExtensions[] = "cl_arm_non_uniform_work_group_size";
  if (size != nullptr) *size = sizeof kExtensions;
  if (value == nullptr) return CL_SUCCESS;
  if (room < sizeof kExtensions) return CL_INVALID_VALUE;
  std::memcpy(value, kExtensions, sizeof kExtensions);
  return CL_SUCCESS;
}

// Groups of one divide any range, and PoCL compiles a kernel again for each size of group.
cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t* offset, const size_t* global, const size_t* /*local*/,
                              cl_uint waits, const cl_event* wait_list, cl_event* event) {
  constexpr std::array<size_t, 3> kOne{1, 1, 1};
  return LOADERS(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global, kOne.data(),
                                         waits, wait_list, event);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char** parts,
                                     const size_t* lengths, cl_int* status) {
  std::string source;
  for (cl_uint i = 0; i < count; ++i) {
    const bool has_length = lengths != nullptr && lengths[i] > 0;
    std::string_view rest(parts[i], has_length ? lengths[i] : std::strlen(parts[i]));
    while (!rest.empty()) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      if (!defines_itself(line)) source.append(line).push_back('\n');
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    }
  }
  const char* text = source.c_str();
  return LOADERS(clCreateProgramWithSource)(context, 1, &text, nullptr, status);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                      const char* options, void(CL_CALLBACK* notify)(cl_program, void*),
                      void* data) {
  constexpr std::string_view kArmFlag = "-cl-arm-non-uniform-work-group-size";
  std::string flags = options != nullptr ? options : "";
  if (const size_t at = flags.find(kArmFlag); at != std::string::npos)
    flags.erase(at, kArmFlag.size());
  // PoCL renames its built-in functions by macros, which the library then pastes into other names.
  flags += " -w -D_cl_tanh_op=tanh_op -D_cl_abs_op=abs_op";
  return LOADERS(clBuildProgram)(program, count, devices, flags.c_str(), notify, data);
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
