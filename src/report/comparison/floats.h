// An array of any inexact type, seen as a row of real numbers.
#pragma once

#include "graph/tensor.h"

namespace plait {

// A complex number is two of them.
inline DType part_type(DType dtype) { return dtype == DType::c64 ? DType::f32 : dtype; }

inline int64_t part_count(const Tensor& array) {
  return static_cast<int64_t>(array.bytes() / size_of(part_type(array.dtype)));
}

inline double part_at(const Tensor& array, int64_t index) {
  return element_as<double>(part_type(array.dtype), array.constant.data(), index);
}

}  // namespace plait
