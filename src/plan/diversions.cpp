#include "plan/diversions.h"

namespace plait {
namespace {

Choice stand_in(const Graph& graph, const Operation& operation, const Backends& backends,
                const std::string& reason) {
  for (const BackendId id : backends.ids()) {
    const Backend& backend = *backends[id];
    if (!backend.refusal(graph, operation) && !backend.refusal_of_shapes(graph, operation)) {
      return {id, reason};
    }
  }
  fail(ErrorCode::unsupported, "{}: {}", operation, reason);
}

}  // namespace

std::vector<Diversion> find_diversions(const Graph& graph,
                                       const IdVector<OperationId, BackendId>& placement,
                                       const Backends& backends) {
  const auto is_empty = [&](TensorId id) { return graph.tensors[id].elements() == 0; };
  std::vector<Diversion> diversions;
  for (const OperationId id : graph.operations.ids()) {
    const Operation& operation = graph.operations[id];
    if (std::ranges::all_of(operation.outputs, is_empty)) continue;  // it will not run
    const Backend& placed = *backends[placement[id]];
    if (const auto refusal = placed.refusal_of_shapes(graph, operation)) {
      const std::string reason = format("{} refused its shapes: {}", placed.info().name, *refusal);
      diversions.push_back({id, stand_in(graph, operation, backends, reason)});
    }
  }
  return diversions;
}

}  // namespace plait
