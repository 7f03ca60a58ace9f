#include "plan/lowering.h"

#include <map>
#include <set>

namespace plait {
namespace {

bool writes_nothing(const Graph& graph, OperationId id) {
  return std::ranges::all_of(graph.operations[id].outputs, [&](TensorId output) {
    return graph.tensors[output].elements() == 0;
  });
}

// For each operation, the last one of the group that its back end would put it in.
IdVector<OperationId, OperationId> find_leaders(const Graph& graph, const Uses& uses,
                                                const IdVector<OperationId, BackendId>& placement,
                                                const Backends& backends,
                                                const CompileContext& context) {
  IdVector<OperationId, OperationId> leaders;
  std::map<BackendId, std::vector<OperationId>> placed;
  for (const OperationId id : graph.operations.ids()) {
    leaders.add(id);
    if (!writes_nothing(graph, id)) placed[placement[id]].push_back(id);
  }
  if (placed.size() < 2) return leaders;  // nothing could come between the members of a group
  for (const auto& [backend, operations] : placed) {
    for (const std::vector<OperationId>& group :
         backends[backend]->groups({graph, uses, operations}, context)) {
      const OperationId last = std::ranges::max(group);
      for (const OperationId id : group) leaders[id] = last;
    }
  }
  return leaders;
}

// A topological order of the groups that stays on a back end for as long as it has anything ready,
// which makes for few, large partitions.
std::vector<Visit> partition(const Graph& graph, const Uses& uses,
                             const IdVector<OperationId, BackendId>& placement,
                             const IdVector<OperationId, OperationId>& leaders) {
  IdVector<OperationId, std::vector<OperationId>> members(leaders.size());
  IdVector<OperationId, std::vector<OperationId>> followers(leaders.size());
  IdVector<OperationId, size_t> waiting(leaders.size());
  std::map<BackendId, std::set<OperationId>> ready;
  for (const OperationId id : graph.operations.ids()) {
    if (!writes_nothing(graph, id)) members[leaders[id]].push_back(id);
    for (const TensorId input : graph.operations[id].inputs) {
      const auto producer = input != kAbsent ? uses.producer(input) : std::nullopt;
      if (!producer || leaders[*producer] == leaders[id]) continue;
      followers[leaders[*producer]].push_back(leaders[id]);
      ++waiting[leaders[id]];
    }
    if (leaders[id] == id && waiting[id] == 0) ready[placement[id]].insert(id);
  }

  std::vector<Visit> visits;
  while (!ready.empty()) {
    auto& [backend, groups] =
        *std::ranges::min_element(ready, {}, [](const auto& lane) { return *lane.second.begin(); });
    Visit& visit = visits.emplace_back(Visit{backend});
    while (!groups.empty()) {
      const OperationId leader = groups.extract(groups.begin()).value();
      std::ranges::copy(members[leader], std::back_inserter(visit.operations));
      for (const OperationId next : followers[leader]) {
        if (--waiting[next] == 0) ready[placement[next]].insert(next);
      }
    }
    std::ranges::sort(visit.operations);
    ready.erase(visit.backend);
  }
  return visits;
}

class Lowering {
 public:
  Lowering(Lowered& lowered, const Backends& backends, std::span<const TensorId> residents)
      : lowered_(lowered),
        backends_(backends),
        domains_(backends),
        residents_(residents.begin(), residents.end()) {
    for (const Tensor& tensor : lowered.graph.tensors)
      lowered.storage.add({.bytes = tensor.bytes()});
  }

  void rewire(Visit& visit) {
    for (const OperationId id : visit.operations) {
      Operation& operation = lowered_.graph.operations[id];
      for (TensorId& input : operation.inputs) input = copy_to_read(input, visit);
      for (TensorId& output : operation.outputs) output = copy_to_write(output, visit);
    }
  }

  // The download is enqueued with the partition that computes the tensor, and shares its wait.
  void bring_home(TensorId tensor) {
    if (const auto away = away_.extract(tensor)) {
      away.mapped().visit->downloads.push_back({away.mapped().copy, tensor});
    }
  }

 private:
  struct Away {
    TensorId copy;
    Visit* visit;
  };

  Domain domain_for(TensorId id, const Visit& visit) const {
    if (id == kAbsent) return std::nullopt;
    const Tensor& tensor = lowered_.graph.tensors[id];
    if (tensor.is_constant() || tensor.elements() == 0) return std::nullopt;
    return domains_.of(visit.backend, tensor.rank());
  }

  TensorId make_copy(TensorId id, BackendId domain) {
    const Tensor& tensor = lowered_.graph.tensors[id];
    lowered_.storage.add(
        {domain, space_of(backends_, domain), backends_[domain]->stored_bytes(tensor), id});
    return copies_[{id, domain}] = lowered_.graph.tensors.add(tensor);
  }

  TensorId copy_to_read(TensorId id, Visit& visit) {
    const Domain domain = domain_for(id, visit);
    if (domain && copies_.contains({id, *domain})) return copies_[{id, *domain}];
    bring_home(id);
    if (!domain) return id;
    const TensorId copy = make_copy(id, *domain);
    if (!stays_on_device(copy, lowered_.graph.inputs)) visit.uploads.push_back({id, copy});
    return copy;
  }

  TensorId copy_to_write(TensorId id, Visit& visit) {
    const Domain domain = domain_for(id, visit);
    if (!domain) return id;
    const TensorId copy = make_copy(id, *domain);
    away_[id] = {copy, &visit};
    stays_on_device(copy, lowered_.graph.outputs);
    return copy;
  }

  // If so, the copy takes its original's place at that edge of the graph.
  bool stays_on_device(TensorId copy, std::vector<TensorId>& edge) const {
    const Storage& storage = lowered_.storage[copy];
    if (storage.space == SpaceId::host || !residents_.contains(storage.original) ||
        std::ranges::count(edge, storage.original) == 0) {
      return false;
    }
    std::ranges::replace(edge, storage.original, copy);
    return true;
  }

  Lowered& lowered_;
  const Backends& backends_;
  Domains domains_;
  std::set<TensorId> residents_;
  std::map<std::pair<TensorId, BackendId>, TensorId> copies_;
  std::map<TensorId, Away> away_;  // those whose plain copy is not written yet
};

}  // namespace

Lowered lower(Specialized exact, const Backends& backends, const CompileContext& context) {
  const Uses uses(exact.graph);
  const auto leaders = find_leaders(exact.graph, uses, exact.placement, backends, context);
  Lowered lowered{std::move(exact.graph)};
  lowered.visits = partition(lowered.graph, uses, exact.placement, leaders);
  Lowering lowering(lowered, backends, exact.residents);
  for (Visit& visit : lowered.visits) lowering.rewire(visit);
  for (const TensorId output : lowered.graph.outputs) lowering.bring_home(output);
  return lowered;
}

}  // namespace plait
