#include "graph/uses.h"
#include "optimize/optimize.h"

namespace plait {

Graph absorb_half_weights(Graph graph) {
  const Uses uses(graph);
  for (Operation& operation : graph.operations) {
    if (!operation.has_weights()) continue;
    for (TensorId& weights : std::span(operation.inputs).subspan(1)) {
      if (weights == kAbsent || graph.tensors[weights].dtype != DType::f32) continue;
      const auto producer = uses.producer(weights);
      if (!producer || graph.operations[*producer].as<Convert>() == nullptr) continue;
      const TensorId stored = graph.operations[*producer].inputs[0];
      if (graph.tensors[stored].dtype == DType::f16) weights = stored;
    }
  }
  return graph;
}

}  // namespace plait
