// neurun's custom kernels as plait's.
#pragma once

#include "graph/model.h"
#include "nnfw_experimental.h"

namespace plait::nnfw {

using Kernels = std::map<std::string, nnfw_custom_eval>;

// Throws if one of the model's custom operators has no kernel.
void attach_kernels(Model& model, const Kernels& kernels);

}  // namespace plait::nnfw
