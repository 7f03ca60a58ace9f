#include "schedule/placement.h"

namespace plait {
namespace {

Choice first_willing(const Graph& graph, const Operation& operation, const Backends& backends) {
  std::vector<std::string> refusals;
  for (const BackendId id : backends.ids()) {
    const auto refusal = backends[id]->refusal(graph, operation);
    if (!refusal)
      return {id, refusals.empty() ? "first in order of preference" : join(refusals, "; ")};
    refusals.push_back(format("{} refused: {}", backends[id]->info().name, *refusal));
  }
  fail(ErrorCode::unsupported, "{}: {}", operation, join(refusals, "; "));
}

}  // namespace

Placement place_by_preference(const Graph& graph, const Backends& backends) {
  Placement placement;
  for (const Operation& operation : graph.operations) {
    placement.add(first_willing(graph, operation, backends));
  }
  return placement;
}

}  // namespace plait
