// The plug-in: the GPU layer over an NVIDIA card.

#include "backends/cuda/device.h"
#include "backends/gpu/gpu.h"

namespace plait {

std::shared_ptr<const Backend> open_plugin_backend(const PluginSettings& settings) {
  const std::string choice = value_of(settings.options, "cuda-device");
  return gpu::make_backend(std::make_shared<cuda::Device>(choice), settings);
}

}  // namespace plait
