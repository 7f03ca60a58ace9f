// From a range to a scale and a zero point, and from real numbers to their codes.
#pragma once

#include "graph/tensor.h"
#include "quantize/range.h"
#include "quantize/scheme.h"

namespace plait::quantize {

// For a scheme that quantizes them.
DType activation_type(Scheme scheme);

// Whether it holds nothing but zero, as far as a float32 scale could tell.
inline bool is_dead(Range range) { return range.width() < 1e-20F; }

// Zero is exact, and the zero point of int16 is 0. The range is finite and includes zero.
Quantization encoding_for(Range range, DType dtype);

// What TFLite prescribes for a function whose results lie from 0 or -1 up to 1.
Quantization prescribed_encoding(Range range, DType dtype);

// A constant of the name, shape and encoding of `model`. Any channels lie along the first axis.
Tensor encoded(std::span<const float> values, Tensor model);

// The real numbers that a constant of any encoding stands for.
std::vector<float> decoded(const Tensor& constant);

}  // namespace plait::quantize
