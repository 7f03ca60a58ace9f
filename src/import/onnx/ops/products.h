// Products of matrices, for the operators that have one inside.
#pragma once

#include "graph/value.h"

namespace plait::onnx {

// NumPy's product of a and b, or of a and b's transpose. The bias is optional, and broadcasts.
Value matrix_product(Value a, Value b, bool transposes_b = false, Value bias = {});

}  // namespace plait::onnx
