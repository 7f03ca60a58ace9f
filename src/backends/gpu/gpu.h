// The back end for any GPU. A plug-in gives it a Device, and that is all the plug-in does.
#pragma once

#include "backends/gpu/device.h"
#include "backends/plugin.h"

namespace plait::gpu {

std::shared_ptr<const Backend> make_backend(std::shared_ptr<const Device> device,
                                            const PluginSettings& settings);

}  // namespace plait::gpu
