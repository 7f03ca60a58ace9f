#include "backends/opencl/device.h"

#include <array>

#include "backends/opencl/program.h"
#include "backends/opencl/stream.h"
#include "base/error.h"

namespace plait::opencl {

Device::Device(const std::string& choice) : chosen_(choose_device(choice)) {
  const std::array<cl_context_properties, 3> properties = {
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(chosen_.platform), 0};
  context_ = create<ContextHandle>("clCreateContext", loader().clCreateContext, properties.data(),
                                   1, &chosen_.id, nullptr, nullptr);
}

gpu::DeviceMemory Device::allocate(size_t bytes) const {
  return make_buffer(CL_MEM_READ_WRITE, nullptr, bytes);
}

gpu::DeviceMemory Device::allocate_arena(size_t bytes) const {
  return capabilities().has_unified_memory ? allocate_on_host(bytes) : allocate(bytes);
}

gpu::DeviceMemory Device::allocate_on_host(size_t bytes) const {
  return make_buffer(CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, nullptr, bytes);
}

gpu::DeviceMemory Device::store(const void* data, size_t bytes) const {
  return make_buffer(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, data, bytes);
}

gpu::DeviceMemory Device::make_buffer(cl_mem_flags flags, const void* data, size_t bytes) const {
  if (bytes == 0) return {nullptr, 0};
  if (bytes > chosen_.largest_buffer) {
    fail(ErrorCode::out_of_memory, "{} bytes are needed in one buffer, but {} allows {}", bytes,
         capabilities().description, chosen_.largest_buffer);
  }
  return {create<MemoryHandle>("clCreateBuffer", loader().clCreateBuffer, context_.get(), flags,
                               bytes, const_cast<void*>(data)),
          bytes};
}

std::string_view Device::prelude() const { return dialect_source("prelude.cl"); }

std::unique_ptr<gpu::Program> Device::compile(const gpu::Source& source) const {
  return compile_program(context_.get(), chosen_.id, source);
}

std::unique_ptr<gpu::Program> Device::load(const gpu::Source& source,
                                           std::string_view binary) const {
  return load_program(context_.get(), chosen_.id, source, binary);
}

std::unique_ptr<gpu::Stream> Device::open_stream() const {
  return make_stream(context_.get(), chosen_.id);
}

}  // namespace plait::opencl
