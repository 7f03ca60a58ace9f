#include "runtime/explain.h"

#include <map>
#include <set>

namespace plait {
namespace {

// An operator may be spelled as several operations, or folded into several, and those may be
// placed apart. The one that has the most of its work speaks for it.
int share_of(const Origin& origin, const Operation& operation) {
  if (origin != operation.origins.front()) return 0;
  if (operation.as<Convert>() != nullptr || operation.as<Reshape>() != nullptr) return 1;
  return operation.is_product() ? 3 : 2;
}

OperatorFate fate_of(const Origin& origin, const std::vector<OperationId>& parts,
                     const Program& program) {
  if (parts.empty()) return {origin, "", "constant, or unused"};
  const auto& operations = program.graph().operations;
  const auto share = [&](OperationId id) { return share_of(origin, operations[id]); };
  const auto backend = [&](OperationId id) {
    return program.backends()[program.placement()[id].backend]->info().name;
  };
  const OperationId main = std::ranges::max(parts, {}, share);
  OperatorFate fate{origin, backend(main),
                    share(main) > 0 ? program.placement()[main].reason
                                    : format("folded into {}", operations[main])};
  std::set<std::string> others;
  for (const OperationId id : parts) others.insert(backend(id));
  others.erase(fate.backend);
  if (!others.empty()) fate.reason += format("; part of it runs on {}", join(others));
  return fate;
}

}  // namespace

std::vector<OperatorFate> explain(const Model& model, const Program& program) {
  std::map<int, std::vector<OperationId>> parts;
  for (const OperationId id : program.graph().operations.ids()) {
    for (const Origin& origin : program.graph().operations[id].origins) {
      parts[origin.index].push_back(id);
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
