#include "backends/opencl/device.h"

#include <CL/cl_ext.h>

#include <bit>
#include <cctype>
#include <mutex>

#include "base/text.h"

namespace plait::opencl {
namespace {

// Whole warps or wavefronts on every GPU, yet few enough for the registers of a small one.
constexpr size_t kGroupSize = 64;
// The most that a kernel takes: a tile of sixteen sums.
constexpr size_t kLocalBytesPerItem = 64;

template <class T>
T ask(cl_device_id device, cl_device_info what) {
  return query<T>("clGetDeviceInfo", clGetDeviceInfo, device, what);
}

bool has_type(cl_device_id device, cl_device_type type) {
  return (ask<cl_device_type>(device, CL_DEVICE_TYPE) & type) != 0;
}

struct Candidate {
  cl_platform_id platform;
  cl_device_id device;
  std::string name;  // with its platform's
};

std::vector<cl_platform_id> find_platforms() {
  cl_uint count = 0;
  const cl_int status = clGetPlatformIDs(0, nullptr, &count);
  if (status != CL_PLATFORM_NOT_FOUND_KHR) check(status, "clGetPlatformIDs");
  std::vector<cl_platform_id> platforms(count);
  if (count > 0) check(clGetPlatformIDs(count, platforms.data(), nullptr), "clGetPlatformIDs");
  return platforms;
}

// A driver whose hardware is missing or broken has none, and must not hide the other drivers'.
std::vector<cl_device_id> find_devices(cl_platform_id platform) {
  cl_uint count = 0;
  if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) return {};
  std::vector<cl_device_id> devices(count);
  if (count == 0) return devices;
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr),
        "clGetDeviceIDs");
  return devices;
}

[[noreturn]] void fail_without_device(const std::vector<std::string>& drivers) {
  if (!drivers.empty()) {
    fail(ErrorCode::unsupported,
         "OpenCL finds no device through {}; the hardware may be missing or closed to "
         "this user, or the driver may need a folder that it can write: set "
         "XDG_CACHE_HOME to one if HOME is read-only",
         join(drivers));
  }
  fail(ErrorCode::unsupported,
       "there is no OpenCL driver; install your GPU's (on Debian nvidia-opencl-icd, "
       "intel-opencl-icd or mesa-opencl-icd), or pocl-opencl-icd for the CPU");
}

std::vector<Candidate> find_candidates() {
  // Drivers start on their first call, and not all of them do that safely on two threads.
  static std::mutex starting;
  const std::lock_guard lock(starting);
  std::vector<Candidate> all;
  std::vector<std::string> drivers;
  for (cl_platform_id platform : find_platforms()) {
    const auto maker =
        query<std::string>("clGetPlatformInfo", clGetPlatformInfo, platform, CL_PLATFORM_NAME);
    drivers.push_back(format("'{}'", trim(maker)));
    for (cl_device_id device : find_devices(platform)) {
      const auto name = ask<std::string>(device, CL_DEVICE_NAME);
      all.push_back({platform, device, format("{} ({})", trim(name), trim(maker))});
    }
  }
  if (all.empty()) fail_without_device(drivers);
  return all;
}

std::vector<std::string> numbered(const std::vector<Candidate>& all) {
  std::vector<std::string> lines;
  lines.reserve(all.size());
  for (const Candidate& each : all) lines.push_back(format("{}: {}", lines.size(), each.name));
  return lines;
}

std::string lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

size_t choose(const std::vector<Candidate>& all, const std::string& choice) {
  const std::optional<int64_t> number = parse_integer(choice);
  const auto matches = [&](size_t i) {
    if (choice.empty()) return has_type(all[i].device, CL_DEVICE_TYPE_GPU);
    if (number) return *number == i;
    return lower_case(all[i].name).find(lower_case(choice)) != std::string::npos;
  };
  for (size_t i = 0; i < all.size(); ++i) {
    if (matches(i)) return i;
  }
  if (choice.empty()) return 0;
  fail(ErrorCode::invalid_argument, "there is no OpenCL device '{}'; the devices are {}", choice,
       join(numbered(all), "; "));
}

size_t largest_group_of(cl_device_id device) {
  std::vector<size_t> extents(ask<cl_uint>(device, CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS));
  check(clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, extents.size() * sizeof(size_t),
                        extents.data(), nullptr),
        "clGetDeviceInfo");
  return std::min(extents.at(0), ask<size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE));
}

// Every kernel takes its operands' offsets in them.
bool has_64_bit_integers(cl_device_id device) {
  return ask<std::string>(device, CL_DEVICE_PROFILE) != "EMBEDDED_PROFILE" ||
         ask<std::string>(device, CL_DEVICE_EXTENSIONS).find("cles_khr_int64") != std::string::npos;
}

void expect_usable(const Candidate& chosen) {
  const auto require = [&](bool met, const char* lack) {
    if (!met) fail(ErrorCode::unsupported, "the OpenCL device {} {}", chosen.name, lack);
  };
  const auto version = ask<std::string>(chosen.device, CL_DEVICE_VERSION);
  require(!version.starts_with("OpenCL 1.0") && !version.starts_with("OpenCL 1.1"),
          "is older than OpenCL 1.2");
  require(ask<cl_bool>(chosen.device, CL_DEVICE_COMPILER_AVAILABLE) != 0, "has no compiler");
  require(ask<cl_bool>(chosen.device, CL_DEVICE_ENDIAN_LITTLE) != 0, "is big-endian");
  require(has_64_bit_integers(chosen.device), "has an embedded profile without 64-bit integers");
}

}  // namespace

Address Address::of(const Buffer& buffer) {
  if (buffer.memory == nullptr) return {};
  return {static_cast<const DeviceMemory*>(buffer.memory)->handle(), buffer.offset};
}

Device::Device(const std::string& choice) {
  const std::vector<Candidate> all = find_candidates();
  const size_t index = choose(all, choice);
  const Candidate& chosen = all[index];
  expect_usable(chosen);

  id_ = chosen.device;
  description_ = format("{}, driver {}", chosen.name, ask<std::string>(id_, CL_DRIVER_VERSION));
  others_ = numbered(all);
  others_.erase(others_.begin() + static_cast<ptrdiff_t>(index));
  is_cpu_ = has_type(id_, CL_DEVICE_TYPE_CPU);
  has_unified_memory_ = ask<cl_bool>(id_, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0;
  compute_units_ = static_cast<int>(ask<cl_uint>(id_, CL_DEVICE_MAX_COMPUTE_UNITS));
  largest_group_ = static_cast<int>(largest_group_of(id_));
  local_bytes_ = ask<cl_ulong>(id_, CL_DEVICE_LOCAL_MEM_SIZE);
  const auto most = std::min<size_t>(
      {kGroupSize, static_cast<size_t>(largest_group_), local_bytes_ / kLocalBytesPerItem});
  group_size_ = static_cast<int>(std::bit_floor(std::max<size_t>(most, 1)));
  largest_buffer_ = ask<cl_ulong>(id_, CL_DEVICE_MAX_MEM_ALLOC_SIZE);

  const std::array<cl_context_properties, 3> properties = {
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(chosen.platform), 0};
  context_ = create<ContextHandle>("clCreateContext", clCreateContext, properties.data(), 1, &id_,
                                   nullptr, nullptr);
}

DeviceMemory Device::allocate(size_t bytes) const {
  return make_buffer(CL_MEM_READ_WRITE, nullptr, bytes);
}

DeviceMemory Device::allocate_on_host(size_t bytes) const {
  return make_buffer(CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, nullptr, bytes);
}

DeviceMemory Device::store(const void* data, size_t bytes) const {
  return make_buffer(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, data, bytes);
}

DeviceMemory Device::make_buffer(cl_mem_flags flags, const void* data, size_t bytes) const {
  if (bytes == 0) return {nullptr, 0};
  if (bytes > largest_buffer_) {
    fail(ErrorCode::out_of_memory, "{} bytes are needed in one buffer, but {} allows {}", bytes,
         description_, largest_buffer_);
  }
  return {create<MemoryHandle>("clCreateBuffer", clCreateBuffer, context(), flags, bytes,
                               const_cast<void*>(data)),
          bytes};
}

}  // namespace plait::opencl
