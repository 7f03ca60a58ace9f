// The one place where float16 and bfloat16 meet back ends that compute in float32.
//
// In a Model, any operand that an operation takes or gives as float32 may be one of those instead.
// The narrow type allows rounding, but only a Cast or Tensor::must_round demands it.
#pragma once

#include "graph/graph.h"

namespace plait {

// The same graph with all arithmetic in float32, and conversions where that meets a 16-bit tensor.
// It rounds no other value between two operations. These stay narrow:
//   - the graph's inputs and outputs, and the operands of control flow, variables and custom
//     operators;
//   - the weights of a product, a tensor that is gathered from or sliced, and one that an
//     UpdateSlice writes into, since converting those would cost more than the operation;
//   - what is only moved from one of those to another.
Graph widen_floats(Graph graph);

}  // namespace plait
