#include "plan/make_plan.h"

#include "plan/aliases.h"
#include "plan/arena.h"

namespace plait {
namespace {

struct Run {
  BackendId backend;
  std::vector<OperationId> operations;
};

// Consecutive operations on one back end. Those with nothing to write are left out.
std::vector<Run> partition(const Graph& graph, const IdVector<OperationId, BackendId>& placement) {
  const auto is_empty = [&](TensorId id) { return graph.tensors[id].elements() == 0; };
  std::vector<Run> runs;
  for (const OperationId id : graph.operations.ids()) {
    if (std::ranges::all_of(graph.operations[id].outputs, is_empty)) continue;
    if (runs.empty() || runs.back().backend != placement[id]) runs.push_back({placement[id]});
    runs.back().operations.push_back(id);
  }
  return runs;
}

}  // namespace

Plan make_plan(Graph graph, const IdVector<OperationId, BackendId>& placement,
               const Backends& backends, const CompileContext& context, Planner planner) {
  Plan plan{std::make_unique<const Graph>(std::move(graph))};
  const Uses uses(*plan.graph);
  for (const auto& [backend, operations] : partition(*plan.graph, placement)) {
    for (auto& step : backends[backend]->compile({*plan.graph, uses, operations}, context)) {
      plan.steps.push_back({std::move(step), backend});
    }
  }
  plan.locations = find_aliases(*plan.graph, plan.steps);
  std::erase_if(plan.steps,
                [&](const PlannedStep& step) { return is_redundant(step.info(), plan.locations); });
  return with_arena(std::move(plan), planner);
}

}  // namespace plait
