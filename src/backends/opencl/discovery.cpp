#include "backends/opencl/discovery.h"

#include <CL/cl_ext.h>

#include <cctype>
#include <mutex>

#include "base/text.h"

namespace plait::opencl {
namespace {

template <class T>
T ask(cl_device_id device, cl_device_info what) {
  return query<T>("clGetDeviceInfo", loader().clGetDeviceInfo, device, what);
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
  const cl_int status = loader().clGetPlatformIDs(0, nullptr, &count);
  if (status != CL_PLATFORM_NOT_FOUND_KHR) check(status, "clGetPlatformIDs");
  std::vector<cl_platform_id> platforms(count);
  if (count > 0)
    check(loader().clGetPlatformIDs(count, platforms.data(), nullptr), "clGetPlatformIDs");
  return platforms;
}

// A driver whose hardware is missing or broken has none, and must not hide the other drivers'.
std::vector<cl_device_id> find_devices(cl_platform_id platform) {
  cl_uint count = 0;
  if (loader().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS)
    return {};
  std::vector<cl_device_id> devices(count);
  if (count == 0) return devices;
  check(loader().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr),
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
    const auto maker = query<std::string>("clGetPlatformInfo", loader().clGetPlatformInfo, platform,
                                          CL_PLATFORM_NAME);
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
  check(loader().clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_ITEM_SIZES,
                                 extents.size() * sizeof(size_t), extents.data(), nullptr),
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

ChosenDevice choose_device(const std::string& choice) {
  const std::vector<Candidate> all = find_candidates();
  const size_t index = choose(all, choice);
  const Candidate& chosen = all[index];
  expect_usable(chosen);

  cl_device_id id = chosen.device;
  std::vector<std::string> others = numbered(all);
  others.erase(others.begin() + static_cast<ptrdiff_t>(index));
  gpu::Capabilities capabilities{
      .api = "opencl",
      .description = format("{}, driver {}", chosen.name, ask<std::string>(id, CL_DRIVER_VERSION)),
      .others = std::move(others),
      .is_cpu = has_type(id, CL_DEVICE_TYPE_CPU),
      .has_unified_memory = ask<cl_bool>(id, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0,
      .compute_units = static_cast<int>(ask<cl_uint>(id, CL_DEVICE_MAX_COMPUTE_UNITS)),
      .largest_group = static_cast<int>(largest_group_of(id)),
      .local_bytes = ask<cl_ulong>(id, CL_DEVICE_LOCAL_MEM_SIZE)};
  return {chosen.platform, id, std::move(capabilities),
          ask<cl_ulong>(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE)};
}

}  // namespace plait::opencl
