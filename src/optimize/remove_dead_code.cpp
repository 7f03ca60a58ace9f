#include "optimize/optimize.h"

namespace plait {

Graph remove_dead_code(Graph graph) {
  IdVector<TensorId, bool> needed(graph.tensors.size());
  const auto is_needed = [&](TensorId id) -> bool { return needed[id]; };
  const auto is_live = [&](const Operation& operation) {
    return operation.has_effects() || std::ranges::any_of(operation.outputs, is_needed);
  };
  for (const TensorId output : graph.outputs) needed[output] = true;
  for (auto operation = graph.operations.end(); operation != graph.operations.begin();) {
    if (!is_live(*--operation)) continue;
    for (const TensorId input : operation->inputs) {
      if (input != kAbsent) needed[input] = true;
    }
  }

  for (Operation& operation : std::exchange(graph.operations, {})) {
    if (is_live(operation)) graph.operations.add(std::move(operation));
  }
  for (const TensorId id : graph.tensors.ids()) {
    if (!needed[id]) graph.tensors[id].constant = {};
  }
  return graph;
}

}  // namespace plait
