#include "backends/opencl/program.h"

#include <array>

#include "base/error.h"
#include "base/text.h"

namespace plait::opencl {
namespace {

class BuiltProgram final : public gpu::Program {
 public:
  BuiltProgram(ProgramHandle handle, cl_device_id device) : handle_(std::move(handle)) {
    const auto names = query<std::string>("clGetProgramInfo", loader().clGetProgramInfo,
                                          handle_.get(), CL_PROGRAM_KERNEL_NAMES);
    for (const std::string_view name : split(names, ";")) {
      const auto allowed =
          query<size_t>("clGetKernelWorkGroupInfo", loader().clGetKernelWorkGroupInfo,
                        kernel(std::string(name).c_str()).get(), device, CL_KERNEL_WORK_GROUP_SIZE);
      largest_group_ = std::clamp<size_t>(allowed, 1, largest_group_);
    }
  }

  int largest_group() const override { return static_cast<int>(largest_group_); }

  std::string binary() const override {
    cl_program program = handle_.get();
    size_t size = 0;
    cl_int status =
        loader().clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr);
    if (status != CL_SUCCESS) return "";
    std::string bytes(size, '\0');
    std::array<char*, 1> targets = {bytes.data()};
    status =
        loader().clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof targets, &targets, nullptr);
    return status == CL_SUCCESS ? bytes : "";
  }

  KernelHandle kernel(const char* name) const {
    return create<KernelHandle>("clCreateKernel", loader().clCreateKernel, handle_.get(), name);
  }

 private:
  ProgramHandle handle_;
  size_t largest_group_ = INT32_MAX;
};

std::string options_for(const gpu::Source& source) {
  return "-cl-std=CL1.2 -w " + source.definitions;
}

cl_int build(cl_program program, cl_device_id device, const gpu::Source& source) {
  return loader().clBuildProgram(program, 1, &device, options_for(source).c_str(), nullptr,
                                 nullptr);
}

}  // namespace

std::unique_ptr<gpu::Program> compile_program(cl_context context, cl_device_id device,
                                              const gpu::Source& source) {
  const char* text = source.text.c_str();
  auto program = create<ProgramHandle>(
      "clCreateProgramWithSource", loader().clCreateProgramWithSource, context, 1, &text, nullptr);
  const cl_int status = build(program.get(), device, source);
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    const auto log = query<std::string>("clGetProgramBuildInfo", loader().clGetProgramBuildInfo,
                                        program.get(), device, CL_PROGRAM_BUILD_LOG);
    throw Error(ErrorCode::run_failed,
                format("OpenCL: clBuildProgram ({} {}) failed:\n  {}", source.name,
                       options_for(source), join(split(log, "\n"), "\n  ")));
  }
  check(status, "clBuildProgram", source.name.c_str());
  return std::make_unique<BuiltProgram>(std::move(program), device);
}

std::unique_ptr<gpu::Program> load_program(cl_context context, cl_device_id device,
                                           const gpu::Source& source, std::string_view binary) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  const size_t size = binary.size();
  cl_int status = CL_SUCCESS;
  ProgramHandle program(
      loader().clCreateProgramWithBinary(context, 1, &device, &size, &bytes, nullptr, &status));
  if (status != CL_SUCCESS || build(program.get(), device, source) != CL_SUCCESS) return nullptr;
  return std::make_unique<BuiltProgram>(std::move(program), device);
}

KernelHandle create_kernel(const gpu::Program& program, const char* name) {
  return static_cast<const BuiltProgram&>(program).kernel(name);
}

}  // namespace plait::opencl
