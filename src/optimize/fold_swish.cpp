#include "graph/uses.h"
#include "optimize/formulas.h"

namespace plait {
namespace {

bool is_logistic_of(const Operation& operation, TensorId x) {
  return is_plain<Unary>(operation, Unary::Kind::logistic) && operation.inputs[0] == x;
}

}  // namespace

// The logistic is left behind as dead code.
Graph fold_swish(Graph graph, MayFold may_fold) {
  const Uses uses(graph);
  for (Operation& operation : graph.operations) {
    for (const size_t side : {0, 1}) {
      const auto* binary = operation.as<Binary>();
      if (binary == nullptr || binary->kind != Binary::Kind::multiply) break;
      const TensorId x = operation.inputs[side];
      const TensorId gate = operation.inputs[1 - side];
      const auto producer = uses.producer(gate);
      if (graph.tensors[x].dtype != DType::f32 || !producer || !uses.sole_reader(gate)) continue;
      const Operation& logistic = graph.operations[*producer];
      if (!is_logistic_of(logistic, x) || !may_fold(logistic, operation)) continue;
      operation.attributes = Unary{Unary::Kind::swish, binary->activation};
      operation.inputs = {x};
      operation.adopt_origins(logistic);
    }
  }
  return graph;
}

}  // namespace plait
