#include "runtime/explain.h"

#include <map>

namespace plait {

std::vector<OperatorFate> explain(const Model& model, const Program& program) {
  std::map<int, OperatorFate> fates;
  for (const Origin& origin : model.operators) {
    fates[origin.index] = {origin, "", "constant, or unused"};
  }
  const Graph& graph = program.graph();
  // An operator may be folded into one operation and still run as another; the latter counts.
  for (const bool main : {false, true}) {
    for (const OperationId id : graph.operations.ids()) {
      const Operation& operation = graph.operations[id];
      const Choice& choice = program.placement()[id];
      for (const Origin& origin : operation.origins) {
        if ((origin == operation.origins.front()) != main) continue;
        fates[origin.index] = {origin, program.backends()[choice.backend]->info().name,
                               main ? choice.reason : format("folded into {}", operation)};
      }
    }
  }
  std::vector<OperatorFate> in_order;
  in_order.reserve(fates.size());
  for (auto& [index, fate] : fates) in_order.push_back(std::move(fate));
  return in_order;
}

std::vector<Origin> origins_of(const Plan& plan, const PlannedStep& step) {
  std::vector<Origin> origins;
  for (const OperationId id : step.info().operations) {
    for (const Origin& origin : plan.graph->operations[id].origins) {
      if (std::ranges::count(origins, origin) == 0) origins.push_back(origin);
    }
  }
  return origins;
}

}  // namespace plait
