// Arrays for tests. An array is a constant Tensor: type, shape, scales and bytes in one value.
#pragma once

#include <vector>

#include "base/function_ref.h"
#include "graph/tensor.h"

namespace plait::test {

struct Encoding {
  DType dtype = DType::f32;
  Quantization quantization;
};

inline Encoding encoding_of(const Tensor& tensor) { return {tensor.dtype, tensor.quantization}; }
inline Encoding int8(float scale, int32_t zero = 0) { return {DType::i8, {{scale}, {zero}}}; }
inline Encoding uint8(float scale, int32_t zero = 0) { return {DType::u8, {{scale}, {zero}}}; }

// Elements as they are stored, not dequantized.
using Values = std::vector<double>;

Tensor array(const Shape& shape, const Values& values, const Encoding& encoding = {});
Tensor generate(const Shape& shape, const Encoding& encoding, FunctionRef<double(int64_t)> element);
// Small whole numbers, of both signs where the type has them, in no simple order.
Tensor pattern(const Shape& shape, const Encoding& encoding = {});

Values values_of(const Tensor& tensor);
// The largest finite absolute value, or 0.
double magnitude_of(const Tensor& tensor);

// How `actual` departs from `expected`, or "" if it does not. Integers must be equal, and floats
// within `tolerance` of each other or both NaN.
std::string difference(const Tensor& actual, const Tensor& expected, double tolerance = 0);
// The same with a tolerance for each element. One that is NaN allows anything.
std::string difference(const Tensor& actual, const Tensor& expected, const Values& tolerances);

}  // namespace plait::test
