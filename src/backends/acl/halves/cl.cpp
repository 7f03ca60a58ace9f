// acl_cl: tensors in OpenCL buffers. The library has one context and one queue for the process, and
// is not safe for threads, so Sessions take turns to enqueue.

#include <arm_compute/core/CL/CLHelpers.h>
#include <arm_compute/runtime/CL/CLBufferAllocator.h>
#include <arm_compute/runtime/CL/CLScheduler.h>
#include <dlfcn.h>

#include "backends/acl/device.h"
#include "backends/acl/errors.h"
#include "backends/nchw.h"

namespace plait::acl {
namespace {

cl::CommandQueue& command_queue() { return arm::CLScheduler::get().queue(); }

bool offers_a_platform(void* driver) {
  const auto list =
      reinterpret_cast<decltype(clGetPlatformIDs)*>(dlsym(driver, "clGetPlatformIDs"));
  cl_uint count = 0;
  return list != nullptr && list(0, nullptr, &count) == CL_SUCCESS && count > 0;
}

// The library complains on standard error about a driver that is missing or has no platform, so it
// is shown only one that works.
void* load_driver() {
  for (const char* name : {"libOpenCL.so", "libOpenCL.so.1", "libGLES_mali.so", "libmali.so"}) {
    void* driver = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    if (driver != nullptr && offers_a_platform(driver) && arm::CLSymbols::get().load({name}) &&
        arm::opencl_is_available()) {
      return driver;
    }
  }
  fail(ErrorCode::unsupported, "there is no OpenCL driver; install your GPU's");
}

template <class Function>
Function* driver_function(void* driver, const char* name) {
  void* address = dlsym(driver, name);
  expect_supported(address != nullptr, "the OpenCL driver has no {}", name);
  return reinterpret_cast<Function*>(address);
}

void check(cl_int status, const char* call) {
  if (status != CL_SUCCESS) throw cl::Error(status, call);
}

std::vector<cl::Device> all_devices() {
  std::vector<cl::Platform> platforms;
  std::vector<cl::Device> all;
  cl::Platform::get(&platforms);
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> devices;
    try {
      platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    } catch (const cl::Error&) {
      continue;  // a broken driver must not hide the others
    }
    all.insert(all.end(), devices.begin(), devices.end());
  }
  return all;
}

bool is_gpu(const cl::Device& device) {
  return (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_GPU) != 0;
}

bool has_non_uniform_groups(const cl::Device& device) {
  return arm::device_supports_extension(device, "cl_arm_non_uniform_work_group_size") ||
         arm::get_cl_version(device) == arm::CLVersion::CL20 ||
         arm::get_cl_non_uniform_work_group_supported(device);
}

cl::Device choose_device() {
  std::vector<cl::Device> devices = all_devices();
  expect_supported(!devices.empty(), "no OpenCL driver offers a device; install your GPU's");
  std::erase_if(devices, [](const cl::Device& each) { return !has_non_uniform_groups(each); });
  expect_supported(!devices.empty(),
                   "no OpenCL device has the non-uniform work-groups that the Compute Library "
                   "needs; use the back end opencl");
  const auto gpu = std::ranges::find_if(devices, is_gpu);
  return gpu != devices.end() ? *gpu : devices.front();
}

struct Started {
  BackendInfo info;
  size_t alignment;
  // The library forwards to the driver only the calls that it makes itself.
  decltype(clCreateSubBuffer)* create_sub_buffer;
  decltype(clEnqueueCopyBuffer)* copy;
  decltype(clEnqueueCopyBufferRect)* copy_rectangle;
};

const Started& started() {
  static const Started kStarted = translating_errors([] {
    void* driver = load_driver();
    cl::Device device = choose_device();
    cl::Context context(device);
    arm::CLScheduler::get().default_init_with_context(device, context);
    return Started{
        {.name = "acl_cl",
         .device = format("{}, driver {}", device.getInfo<CL_DEVICE_NAME>(),
                          device.getInfo<CL_DRIVER_VERSION>()),
         .has_own_memory = true,
         .uses_host_cores = !is_gpu(device)},
        device.getInfo<CL_DEVICE_MEM_BASE_ADDR_ALIGN>() / size_t{8},
        driver_function<decltype(clCreateSubBuffer)>(driver, "clCreateSubBuffer"),
        driver_function<decltype(clEnqueueCopyBuffer)>(driver, "clEnqueueCopyBuffer"),
        driver_function<decltype(clEnqueueCopyBufferRect)>(driver, "clEnqueueCopyBufferRect")};
  });
  return kStarted;
}

class ClMemory final : public Memory {
 public:
  explicit ClMemory(size_t bytes)
      : buffer(arm::CLScheduler::get().context(), CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
               bytes) {}

  static cl::Buffer& of(const Buffer& place) {
    return static_cast<ClMemory*>(place.memory)->buffer;
  }

  cl::Buffer buffer;
};

class ClQueue final : public LibraryQueue {
 public:
  explicit ClQueue(Layout layout) : layout_(layout) {}
  // A transfer may still be using the host's memory.
  ~ClQueue() override { clFinish(command_queue()()); }

  std::unique_ptr<Memory> allocate(size_t bytes) override {
    return translating_errors([&] { return std::make_unique<ClMemory>(bytes); });
  }

  void upload(const Tensor& tensor, const std::byte* from, const Buffer& to) override {
    translating_errors([&] {
      if (is_transposed(tensor)) {
        return with_mapped(tensor, to, CL_MAP_WRITE,
                           [&](std::byte* mapped) { to_nchw(tensor, from, mapped); });
      }
      command_queue().enqueueWriteBuffer(ClMemory::of(to), CL_FALSE, to.offset, tensor.bytes(),
                                         from);
    });
  }

  void download(const Tensor& tensor, const Buffer& from, std::byte* to) override {
    translating_errors([&] {
      if (is_transposed(tensor)) {
        return with_mapped(tensor, from, CL_MAP_READ,
                           [&](const std::byte* mapped) { from_nchw(tensor, mapped, to); });
      }
      command_queue().enqueueReadBuffer(ClMemory::of(from), CL_FALSE, from.offset, tensor.bytes(),
                                        to);
    });
  }

  void finish() override {
    translating_errors([] { command_queue().finish(); });
  }

 private:
  bool is_transposed(const Tensor& tensor) const {
    return layout_ == Layout::nchw && tensor.rank() == 4;
  }

  static void with_mapped(const Tensor& tensor, const Buffer& place, cl_map_flags access,
                          FunctionRef<void(std::byte*)> use) {
    const cl::Buffer& arena = ClMemory::of(place);
    void* mapped =
        command_queue().enqueueMapBuffer(arena, CL_TRUE, access, place.offset, tensor.bytes());
    use(static_cast<std::byte*>(mapped));
    command_queue().enqueueUnmapMemObject(arena, mapped);
  }

  Layout layout_;
};

using Triple = std::array<size_t, 3>;

// One end of a copy. It names the arena itself, since PoCL 3.1 crashes on a sub-buffer here.
struct CopyEnd {
  CopyEnd(const DeviceTensor& tensor, Rows rows) {
    const Buffer* planned = tensor.planned();
    if (planned != nullptr) rows.offset += planned->offset;
    buffer = planned != nullptr ? ClMemory::of(*planned)() : tensor.cl_buffer()();
    origin = {rows.offset, 0, 0};
    pitch = rows.pitch;
    plane_pitch = rows.plane_pitch;
  }

  cl_mem buffer;
  Triple origin;
  size_t pitch;
  size_t plane_pitch;
};

}  // namespace

BackendInfo start_device() { return started().info; }

size_t device_alignment() { return started().alignment; }

arm::IAllocator& device_allocator() {
  static arm::CLBufferAllocator allocator;
  return allocator;
}

LibraryScope::LibraryScope(int /*threads*/, Crew* /*crew*/) {
  static std::mutex mutex;
  lock_ = std::unique_lock(mutex);
}

std::unique_ptr<LibraryQueue> open_device_queue(Layout layout) {
  return std::make_unique<ClQueue>(layout);
}

// A sub-buffer rather than an offset, which the kernels that read through an image would ignore.
void DeviceTensor::borrow(const Buffer& planned) {
  const cl_buffer_region region{planned.offset, info()->total_size()};
  cl_int status = CL_SUCCESS;
  part_ = started().create_sub_buffer(ClMemory::of(planned)(), CL_MEM_READ_WRITE,
                                      CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
  check(status, "clCreateSubBuffer");
  planned_ = &planned;
}

void DeviceTensor::fill(const std::byte* dense) {
  map();
  const Rows rows = Rows::of(*info());
  copy_host_rows(dense, rows.dense(), buffer(), rows);
  unmap();
}

void copy_rows(const DeviceTensor& from, const Rows& source, DeviceTensor& to, const Rows& target) {
  const CopyEnd in(from, source);
  const CopyEnd out(to, target);
  if (source.height * source.planes == 1) {
    return check(started().copy(command_queue()(), in.buffer, out.buffer, in.origin[0],
                                out.origin[0], source.length, 0, nullptr, nullptr),
                 "clEnqueueCopyBuffer");
  }
  const Triple region{source.length, source.height, source.planes};
  check(started().copy_rectangle(command_queue()(), in.buffer, out.buffer, in.origin.data(),
                                 out.origin.data(), region.data(), in.pitch, in.plane_pitch,
                                 out.pitch, out.plane_pitch, 0, nullptr, nullptr),
        "clEnqueueCopyBufferRect");
}

}  // namespace plait::acl
