// The graph and the model: plain data, cheap to copy because constants are shared.
#pragma once

#include <string>
#include <vector>

#include "graph/custom_ops.h"
#include "graph/operation.h"

namespace plait {

// Each tensor that is used is an input, a constant, or the output of exactly one operation, and
// operations come after those that they read from.
struct Graph {
  Tensors tensors;
  IdVector<OperationId, Operation> operations;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;  // may repeat a tensor, and name an input or a constant

  Node node(const Operation& operation) const {
    return {tensors, operation.inputs, operation.outputs};
  }
};

struct Model {
  std::string format;  // such as "TFLite"
  Graph graph;
  std::vector<Origin> operators;  // all of the file's, whatever rewrites do to them
  size_t file_bytes = 0;
  CustomRegistry custom_ops;
};

}  // namespace plait
