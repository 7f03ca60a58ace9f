#include "backends/opencl/programs.h"

#include "backends/opencl/sources.h"
#include "base/hash.h"
#include "base/text.h"

namespace plait::opencl {
namespace {

// A cached program is one line of text and then the driver's binary. The line has this format's
// version, the key, and a checksum, because drivers crash on damaged binaries.
constexpr int kFormatVersion = 1;

std::string header_for(const std::string& key, std::string_view binary) {
  return format("plait opencl program {} {} {}\n", kFormatVersion, key, fingerprint(binary));
}

std::string source_of(const Variant& variant) {
  std::string source = variant.shapes;
  const std::string files = format("arguments.h common.cl {} {}", variant.shares, variant.file);
  for (const std::string_view file : split(files, " ")) source += kernel_source(file);
  return source;
}

class Builder {
 public:
  Builder(const Device& device, const Variant& variant)
      : context_(device.context()),
        device_(device.id()),
        file_(variant.file),
        source_(source_of(variant)),
        options_(format("-cl-std=CL1.2 -w -DQUANTIZED={:d} -DGROUP={} -DTEAM={}{}",
                        variant.quantized, variant.group_on(device), variant.team,
                        variant.definitions)),
        key_(fingerprint(format("{}\n{}\n{}", device.description(), options_, source_))) {}

  ProgramHandle build(const DiskCache& disk) const {
    const std::string name = format("opencl-{}.bin", key_);
    if (ProgramHandle cached = from_cache(disk.read_private(name).value_or(""))) return cached;
    ProgramHandle program = from_source();
    if (!disk.folder().empty()) {
      const std::string binary = binary_of(program.get());
      if (!binary.empty()) disk.write(name, header_for(key_, binary) + binary);
    }
    return program;
  }

 private:
  cl_int compile(cl_program program) const {
    return clBuildProgram(program, 1, &device_, options_.c_str(), nullptr, nullptr);
  }

  ProgramHandle from_source() const {
    const char* text = source_.c_str();
    auto program = create<ProgramHandle>("clCreateProgramWithSource", clCreateProgramWithSource,
                                         context_, 1, &text, nullptr);
    const cl_int status = compile(program.get());
    if (status == CL_BUILD_PROGRAM_FAILURE) {
      const auto log = query<std::string>("clGetProgramBuildInfo", clGetProgramBuildInfo,
                                          program.get(), device_, CL_PROGRAM_BUILD_LOG);
      throw Error(ErrorCode::run_failed, format("OpenCL: clBuildProgram ({} {}) failed:\n  {}",
                                                file_, options_, join(split(log, "\n"), "\n  ")));
    }
    check(status, "clBuildProgram", file_.c_str());
    return program;
  }

  // Null if the file is missing, damaged or stale, or if the driver will not have it.
  ProgramHandle from_cache(std::string_view file) const {
    const std::string_view binary = file.substr(file.find('\n') + 1);
    if (!file.starts_with(header_for(key_, binary))) return nullptr;
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    const size_t size = binary.size();
    cl_int status = CL_SUCCESS;
    ProgramHandle program(
        clCreateProgramWithBinary(context_, 1, &device_, &size, &bytes, nullptr, &status));
    if (status != CL_SUCCESS || compile(program.get()) != CL_SUCCESS) return nullptr;
    return program;
  }

  // Empty if the driver gives none, which only costs time later.
  static std::string binary_of(cl_program program) {
    size_t size = 0;
    cl_int status = clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr);
    if (status != CL_SUCCESS) return "";
    std::string binary(size, '\0');
    std::array<char*, 1> targets = {binary.data()};
    status = clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof targets, &targets, nullptr);
    return status == CL_SUCCESS ? binary : "";
  }

  cl_context context_;
  cl_device_id device_;
  std::string file_;
  std::string source_;
  std::string options_;
  std::string key_;
};

int largest_group_in(cl_program program, cl_device_id device) {
  const auto names =
      query<std::string>("clGetProgramInfo", clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES);
  size_t largest = INT32_MAX;
  for (const std::string_view name : split(names, ";")) {
    const auto kernel =
        create<KernelHandle>("clCreateKernel", clCreateKernel, program, std::string(name).c_str());
    largest = std::min(largest, query<size_t>("clGetKernelWorkGroupInfo", clGetKernelWorkGroupInfo,
                                              kernel.get(), device, CL_KERNEL_WORK_GROUP_SIZE));
  }
  return static_cast<int>(std::max<size_t>(largest, 1));
}

}  // namespace

BuiltProgram Programs::get(const Variant& variant, const DiskCache& disk) {
  const std::lock_guard lock(mutex_);
  BuiltProgram& program = built_[variant];
  if (!program.handle) {
    const SharedProgram handle = Builder(device_, variant).build(disk);
    program = {handle, largest_group_in(handle.get(), device_.id())};
  }
  return program;
}

}  // namespace plait::opencl
