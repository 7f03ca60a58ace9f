// Who writes and who reads each tensor. A snapshot: it does not follow later edits of the graph.
#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

namespace plait {

class Uses {
 public:
  explicit Uses(const Graph& graph);

  std::optional<OperationId> producer(TensorId tensor) const { return uses_[tensor].producer; }
  // In graph order, once for each operand that names the tensor.
  const std::vector<OperationId>& readers(TensorId tensor) const { return uses_[tensor].readers; }
  bool is_output(TensorId tensor) const { return uses_[tensor].is_output; }
  // The reader, if nothing else sees the tensor, so that a fusion may do away with it.
  std::optional<OperationId> sole_reader(TensorId tensor) const;

  // Something beyond the graph's operations reads it, as it would an output.
  void expose(TensorId tensor) { uses_[tensor].is_output = true; }

 private:
  struct Use {
    std::optional<OperationId> producer;
    std::vector<OperationId> readers;
    bool is_output = false;
  };

  IdVector<TensorId, Use> uses_;
};

}  // namespace plait
