#include "graph/uses.h"

namespace plait {

Uses::Uses(const Graph& graph) : uses_(graph.tensors.size()) {
  for (const OperationId id : graph.operations.ids()) {
    for (const TensorId input : graph.operations[id].inputs) {
      if (input != kAbsent) uses_[input].readers.push_back(id);
    }
    for (const TensorId output : graph.operations[id].outputs) uses_[output].producer = id;
  }
  for (const TensorId output : graph.outputs) uses_[output].is_output = true;
}

std::optional<OperationId> Uses::sole_reader(TensorId tensor) const {
  if (is_output(tensor) || readers(tensor).size() != 1) return std::nullopt;
  return readers(tensor).front();
}

}  // namespace plait
