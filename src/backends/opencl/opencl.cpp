// The plug-in: the GPU layer over an OpenCL device.

#include "backends/gpu/gpu.h"
#include "backends/opencl/device.h"

namespace plait {

std::shared_ptr<const Backend> open_plugin_backend(const PluginSettings& settings) {
  const std::string choice = value_of(settings.options, "opencl-device");
  return gpu::make_backend(std::make_shared<opencl::Device>(choice), settings);
}

}  // namespace plait
