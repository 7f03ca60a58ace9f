// A Unary as a function on arrays, for a step of its own or for the end of a product's.
#pragma once

#include <functional>

#include "backends/cpu/job.h"

namespace plait::cpu {

// The output may be the input.
using ElementMap = std::function<void(const std::byte* input, std::byte* output, int64_t count)>;

// For float32.
UnaryArgs unary_args(const Unary& unary);

ElementMap element_map(const Unary& unary, const Node& node, const Job& job);

}  // namespace plait::cpu
