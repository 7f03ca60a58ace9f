// The files of kernels/, which the build embeds in the layer.
#pragma once

#include <string_view>

namespace plait::gpu {

// By name, such as "dense.cl". Empty if there is no such file.
std::string_view kernel_source(std::string_view file);

}  // namespace plait::gpu
