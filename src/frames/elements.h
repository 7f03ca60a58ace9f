// What pictures share with other signals on their way into an input.
#pragma once

#include <algorithm>
#include <cmath>

#include "graph/tensor.h"

namespace plait::frames {

// Whether the model leaves the length of that axis to the input. A TFLite file may suggest one.
inline bool is_open(const Tensor& tensor, const Shape& shape, size_t axis) {
  return (tensor.open_axes >> axis & 1) != 0 && shape[axis] == 1;
}

// Writes the nearest value that the type has.
inline void store_nearest(DType dtype, std::byte* data, int64_t index, double value) {
  with_type(dtype, [&]<class T>() {
    if constexpr (std::is_integral_v<T>) {
      const IntegerRange range = range_of(dtype == DType::i64 ? DType::i32 : dtype);
      value = std::clamp<double>(std::rint(value), range.min, range.max);
    }
    reinterpret_cast<T*>(data)[index] = static_cast<T>(value);
  });
}

}  // namespace plait::frames
