#include "graph/uses.h"
#include "optimize/optimize.h"

namespace plait {
namespace {

// A clamp that also changes the scale is more than an activation.
bool is_pure_clamp(const Graph& graph, const Operation& operation) {
  const auto* unary = operation.as<Unary>();
  const Node node = graph.node(operation);
  return unary != nullptr && unary->kind == Unary::Kind::identity &&
         same_encoding(node.input(), node.output());
}

}  // namespace

Graph fold_activations(Graph graph, MayFold may_fold) {
  const Uses uses(graph);
  auto operations = std::exchange(graph.operations, {});
  IdVector<OperationId, bool> folded(operations.size());
  for (const OperationId id : operations.ids()) {
    if (folded[id]) continue;
    Operation& operation = operations[id];
    while (Activation* activation = operation.activation()) {
      const auto reader = uses.sole_reader(operation.outputs[0]);
      if (!reader || !is_pure_clamp(graph, operations[*reader])) break;
      Operation& clamp = operations[*reader];
      if (!may_fold(clamp, operation)) break;
      *activation = activation->then(*clamp.activation());
      operation.outputs = clamp.outputs;
      operation.adopt_origins(clamp);
      folded[*reader] = true;
    }
    graph.operations.add(std::move(operation));
  }
  return graph;
}

}  // namespace plait
