// How far one array lies from another. An array is a Tensor that holds its value as a constant.
#pragma once

#include "graph/tensor.h"

namespace plait {

// That of the worst element.
struct Deviation {
  // Relative for floats, and in steps of the stored value otherwise. Infinite if the shapes differ,
  // or if a NaN or an infinity has no match.
  double error = 0;
  bool in_steps = false;
  std::string detail;  // such as "element [0, 3] is 1.5; expected 2"
};

// Such as "2.1e-07" or "3 steps".
std::string to_string(const Deviation& deviation);

// Complex numbers count, as pairs of floats.
constexpr bool is_inexact(DType dtype) { return is_float(dtype) || dtype == DType::c64; }

// A float's error is relative to its expected value, or to `least_scale` if that is larger.
Deviation deviation(const Tensor& actual, const Tensor& expected, double least_scale);
// The same, relative to the largest finite expected value.
Deviation deviation(const Tensor& actual, const Tensor& expected);

}  // namespace plait
