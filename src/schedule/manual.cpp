#include "schedule/manual.h"

namespace plait {
namespace {

Choice by_rule(const Graph& graph, const Operation& operation, const Lineup& lineup,
               const Rule& rule) {
  const BackendId backend = lineup.find(rule.backend).value();
  if (const auto refusal = lineup.all[backend]->refusal(graph, operation)) {
    fail(ErrorCode::unsupported, "the rule '{}' puts {} on {}, which refuses it: {}", rule.text,
         operation, rule.backend, *refusal);
  }
  return {backend, format("the rule '{}'", rule.text)};
}

Choice by_preference(const Graph& graph, const Operation& operation, const Lineup& lineup) {
  std::vector<std::string> refusals;
  for (const BackendId id : lineup.all.ids()) {
    const auto refusal = lineup.all[id]->refusal(graph, operation);
    if (!refusal)
      return {id, refusals.empty() ? "first in order of preference" : join(refusals, "; ")};
    refusals.push_back(format("{} refused: {}", lineup.name(id), *refusal));
  }
  fail(ErrorCode::unsupported, "{}: {}", operation, join(refusals, "; "));
}

}  // namespace

Placement place_manually(const Graph& graph, const Lineup& lineup, const Rules& rules) {
  Placement placement;
  for (const Operation& operation : graph.operations) {
    const Rule* rule = rules.find(operation);
    placement.add(rule != nullptr ? by_rule(graph, operation, lineup, *rule)
                                  : by_preference(graph, operation, lineup));
  }
  return placement;
}

}  // namespace plait
