// Gives a float product the quantized twins of its operands.
#pragma once

#include "import/onnx/quantization/twins.h"

namespace plait::onnx {

// Adds the best form of it that there is, and returns whether there was one. `wanted` is the
// encoding into which its result is about to be quantized, or null.
bool fold_product(Twins& twins, const Operation& product, const Tensor* wanted);

}  // namespace plait::onnx
