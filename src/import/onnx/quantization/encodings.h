// Quantization and its inverse, as formulas on Values.
//
// With constant scales they are conversions of tensors that carry those, which fold.h then takes
// into the operations around them. A constant with a scale for each block stays packed. Other
// scales make float arithmetic.
#pragma once

#include "import/onnx/emitter.h"

namespace plait::onnx {

// One scale and zero point, one for each index of `axis`, or one for each block of them.
struct Encoding {
  Value scale;       // a float
  Value zero_point;  // may be left out
  int64_t axis = 0;
  int64_t block = 0;
};

// The result is float32.
Value dequantized(Value x, const Encoding& encoding);
Value quantized(Value x, const Encoding& encoding, DType dtype);

// The uint8 values of a float32 tensor, their scale and their zero point.
Values dynamically_quantized(Value x);
// The real numbers that those stand for. A product of them by 8-bit weights is a dynamic one.
Value dynamically_rounded(Value x);

// The same bytes with another meaning.
Value relabelled(Value x, Quantization quantization);

// A list of one element counts as a scalar.
bool is_single(Value parameter);
// In a shape that broadcasts against x. A list runs along `axis`.
Value spread(Value parameter, Value x, int64_t axis);

}  // namespace plait::onnx
