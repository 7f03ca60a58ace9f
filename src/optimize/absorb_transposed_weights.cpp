#include "graph/uses.h"
#include "optimize/optimize.h"
#include "optimize/permutation.h"

namespace plait {
namespace {

bool transposes_float_weights(const Graph& graph, const Operation& operation) {
  const Node node = graph.node(operation);
  return operation.as<Transpose>() != nullptr && node.input().is_constant() &&
         is_float(node.input().dtype) && node.input().rank() == 2 && node.input().elements() > 0 &&
         listed_permutation(node.input(1)) == Permutation{1, 0};
}

}  // namespace

Graph absorb_transposed_weights(Graph graph) {
  const Uses uses(graph);
  for (Operation& operation : graph.operations) {
    const auto producer =
        operation.has_weights() ? uses.producer(operation.inputs[1]) : std::nullopt;
    if (!producer || !transposes_float_weights(graph, graph.operations[*producer])) continue;
    if (auto* dense = operation.as<FullyConnected>()) {
      dense->transposed = !dense->transposed;
    } else if (const auto* op = operation.as<BatchMatMul>(); op != nullptr && !op->transpose_a) {
      operation.attributes = FullyConnected{.keep_dims = true, .transposed = op->transpose_b};
    } else {
      continue;
    }
    operation.inputs[1] = graph.operations[*producer].inputs[0];
  }
  return graph;
}

}  // namespace plait
