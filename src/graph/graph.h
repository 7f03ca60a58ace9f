// The graph: plain data, cheap to copy because constants are shared.
#pragma once

#include <vector>

#include "graph/operation.h"

namespace plait {

// Each tensor that is used is an input, a constant, or the output of exactly one operation, and
// operations come after those that they read from.
struct Graph {
  Tensors tensors;
  IdVector<OperationId, Operation> operations;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;  // may repeat a tensor, and name an input or a constant
  // Graphs without inputs or outputs that run first, once after each reset of the variables.
  std::vector<GraphId> initializers;

  Node node(const Operation& operation) const {
    return {tensors, operation.inputs, operation.outputs};
  }
};

}  // namespace plait
