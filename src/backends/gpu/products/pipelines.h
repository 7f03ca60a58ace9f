// The methods of kernels/pipelined.cl, and an estimate of which is best.
#pragma once

#include "backends/gpu/products/methods.h"

namespace plait::gpu {

// As many as an item needs in order not to spill.
int registers_for(const Pipeline& pipeline, const Problem& problem);

// The work-groups of one part, and the rounds of each slice.
int64_t pipelined_tiles(const Method& method, const Problem& problem);
int64_t pipelined_rounds(const Method& method, const Problem& problem);

// In nanoseconds, without the launch.
double estimate_pipelined(const Method& method, const Problem& problem, const Capabilities& device);

// The few best by that estimate, in order.
std::vector<Method> pipelined_methods(const Problem& problem, const Capabilities& device);

}  // namespace plait::gpu
