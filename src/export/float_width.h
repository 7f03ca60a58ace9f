// The bytes of weights, between float32 and the 16-bit floats.
#pragma once

#include <span>

#include "base/memory.h"
#include "graph/dtype.h"

namespace plait {

SharedBytes with_float_type(std::span<const std::byte> bytes, DType from, DType to);
bool are_finite(std::span<const std::byte> bytes, DType dtype);

}  // namespace plait
