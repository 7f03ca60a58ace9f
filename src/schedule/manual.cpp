#include "schedule/manual.h"

#include <set>

#include "graph/stage_kinds.h"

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

// The file's operators that have an operation other than a transpose.
std::set<int> more_than_transposes(const Graph& graph) {
  std::set<int> operators;
  for (const Operation& operation : graph.operations) {
    if (operation.as<Transpose>() != nullptr) continue;
    for (const Origin& origin : operation.origins) operators.insert(origin.index);
  }
  return operators;
}

// A transpose that only changes the layout for another operation of its operator need not follow
// that to a back end that has no transposes.
bool is_excused(const Graph& graph, const Operation& operation, const Lineup& lineup,
                const Rule& rule, const std::set<int>& served) {
  return operation.as<Transpose>() != nullptr && !operation.origins.empty() &&
         served.contains(operation.origins.front().index) &&
         lineup.all[lineup.find(rule.backend).value()]->refusal(graph, operation);
}

// A rule for the operator as a whole is met if its planned parts follow it.
void check_unplanned_rules(const Graph& graph, const Placement& placement, const Lineup& lineup,
                           const Rules& rules, const IdVector<OperationId, StageKind>& kinds) {
  std::set<int> followed;
  for (const bool planned : {true, false}) {
    for (const OperationId id : graph.operations.ids()) {
      const Operation& operation = graph.operations[id];
      const Rule* rule = rules.find(operation);
      if (rule == nullptr || rule->is_for_all() || placement[id].is_fixed == planned) continue;
      const int index = operation.origins.front().index;
      if (planned) followed.insert(index);
      const std::optional<BackendId> named = lineup.find(rule->backend);
      const bool on_host = named == lineup.host || named == lineup.universal;
      expect_supported(on_host || followed.contains(index) || kinds[id] == StageKind::shape_time,
                       "the rule '{}' puts {} on {}, but it must stay on the host: {}", rule->text,
                       operation, rule->backend, placement[id].reason);
    }
  }
}

Choice unplanned(StageKind kind, const Lineup& lineup) {
  if (kind == StageKind::eager) {
    return {lineup.universal, "its shape depends on values of the run", true};
  }
  return {lineup.host,
          kind == StageKind::core ? "run by the core itself" : "worked out with the shapes", true};
}

}  // namespace

Placement place_manually(const Graph& graph, const Lineup& lineup, const Rules& rules) {
  Placement placement;
  const IdVector<OperationId, StageKind> kinds = find_stage_kinds(graph);
  const std::set<int> served = rules.list.empty() ? std::set<int>{} : more_than_transposes(graph);
  for (const OperationId id : graph.operations.ids()) {
    const Operation& operation = graph.operations[id];
    const Rule* rule = rules.find(operation);
    if (kinds[id] != StageKind::planned) {
      placement.add(unplanned(kinds[id], lineup));
    } else if (rule != nullptr && !is_excused(graph, operation, lineup, *rule, served)) {
      placement.add(by_rule(graph, operation, lineup, *rule));
    } else {
      placement.add(by_preference(graph, operation, lineup));
    }
  }
  check_unplanned_rules(graph, placement, lineup, rules, kinds);
  return placement;
}

}  // namespace plait
