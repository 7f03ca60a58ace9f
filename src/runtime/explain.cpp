#include "runtime/explain.h"

#include <map>
#include <set>

namespace plait {
namespace {

struct Part {
  const Operation* operation;
  const Choice* choice;
};

// An operator may be spelled as several operations, or folded into several, and those may be
// placed apart. The one that has the most of its work speaks for it.
int share_of(const Origin& origin, const Operation& operation) {
  if (origin != operation.origins.front()) return 0;
  if (operation.is_in_core() || operation.as<Convert>() != nullptr ||
      operation.as<Reshape>() != nullptr)
    return 1;
  return operation.has_weights() ? 3 : 2;
}

OperatorFate fate_of(const Origin& origin, const std::vector<Part>& parts, const Program& program) {
  if (parts.empty()) return {origin, "", "constant, or unused"};
  const auto share = [&](const Part& part) { return share_of(origin, *part.operation); };
  const auto backend = [&](const Part& part) {
    return program.backends()[part.choice->backend]->info().name;
  };
  const Part main = std::ranges::max(parts, {}, share);
  OperatorFate fate{
      origin, backend(main),
      share(main) > 0 ? main.choice->reason : format("folded into {}", *main.operation)};
  std::set<std::string> others;
  for (const Part& part : parts) {
    if (!part.choice->is_fixed) others.insert(backend(part));
  }
  others.erase(fate.backend);
  if (!others.empty()) fate.reason += format("; part of it runs on {}", join(others));
  return fate;
}

}  // namespace

const Choice& final_choice(const Program& program, GraphId graph, OperationId id) {
  const Operation& operation = program.model().graphs[graph].operations[id];
  if (const auto& plan = program.declared_plan(); plan != nullptr && graph == GraphId::main) {
    for (const auto& [diverted, choice] : plan->diversions) {
      const Operation& planned = plan->graph->operations[diverted];
      if (planned.origins == operation.origins &&
          planned.attributes.index() == operation.attributes.index()) {
        return choice;
      }
    }
  }
  return program.placement(graph)[id];
}

std::vector<OperatorFate> explain(const Model& model, const Program& program) {
  std::map<int, std::vector<Part>> parts;
  for (const GraphId graph : program.model().graphs.ids()) {
    const auto& operations = program.model().graphs[graph].operations;
    for (const OperationId id : operations.ids()) {
      for (const Origin& origin : operations[id].origins) {
        parts[origin.index].push_back({&operations[id], &final_choice(program, graph, id)});
      }
    }
  }
  std::vector<OperatorFate> fates;
  fates.reserve(model.operators.size());
  for (const Origin& origin : model.operators) {
    fates.push_back(fate_of(origin, parts[origin.index], program));
  }
  return fates;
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
