// What pictures and sounds share on their way into an input.
#pragma once

#include "frames/elements.h"

namespace plait::cli {

using frames::store_nearest;

inline bool is_open(const Tensor& tensor, size_t axis) {
  return frames::is_open(tensor, tensor.shape, axis);
}

// What the tensor stores for a real number, before rounding.
inline double stored_value(const Tensor& tensor, double real) {
  return tensor.is_quantized() ? real / tensor.scale() + tensor.zero_point() : real;
}

}  // namespace plait::cli
