// One OpenCL device, with its context.
#pragma once

#include "backends/opencl/discovery.h"

namespace plait::opencl {

class Device final : public gpu::Device {
 public:
  // See choose_device.
  explicit Device(const std::string& choice);

  const gpu::Capabilities& capabilities() const override { return chosen_.capabilities; }

  gpu::DeviceMemory allocate(size_t bytes) const override;
  gpu::DeviceMemory allocate_arena(size_t bytes) const override;
  gpu::DeviceMemory allocate_on_host(size_t bytes) const override;
  gpu::DeviceMemory store(const void* data, size_t bytes) const override;

  std::string_view prelude() const override;
  std::unique_ptr<gpu::Program> compile(const gpu::Source& source) const override;
  std::unique_ptr<gpu::Program> load(const gpu::Source& source,
                                     std::string_view binary) const override;

  std::unique_ptr<gpu::Stream> open_stream() const override;

 private:
  gpu::DeviceMemory make_buffer(cl_mem_flags flags, const void* data, size_t bytes) const;

  ChosenDevice chosen_;
  ContextHandle context_;
};

}  // namespace plait::opencl
