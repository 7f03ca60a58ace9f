#include "plan/variable_access.h"

#include <map>
#include <set>

namespace plait {
namespace {

constexpr size_t kNever = SIZE_MAX;

// The stages that do something to each variable. A call, or a handle that arrives as data, may do
// it to any.
class Touches {
 public:
  void add(std::optional<int64_t> variable, size_t stage) { stages_[variable].insert(stage); }

  size_t first_after(int64_t variable, size_t stage) const {
    size_t first = kNever;
    for (const std::optional<int64_t> key : {std::optional(variable), std::optional<int64_t>()}) {
      const auto found = stages_.find(key);
      if (found == stages_.end()) continue;
      const auto next = found->second.upper_bound(stage);
      if (next != found->second.end()) first = std::min(first, *next);
    }
    return first;
  }

 private:
  std::map<std::optional<int64_t>, std::set<size_t>> stages_;
};

class AccessPlanner {
 public:
  AccessPlanner(Stages& stages, const Graph& graph, const Uses& uses)
      : stages_(stages), graph_(graph), uses_(uses), last_use_(graph.tensors.size()) {
    for (size_t i = 0; i < stages.size(); ++i) note(i);
    for (const TensorId output : graph.outputs) last_use_[output] = stages.size();
  }

  void plan() {
    for (size_t i = 0; i < stages_.size(); ++i) {
      if (is<ReadVariable>(i)) find_cache(i);
    }
    for (size_t i = 0; i < stages_.size(); ++i) {
      if (stages_[i].access != Access::copy) continue;
      if (is<ReadVariable>(i) && outlasts_its_uses(i)) stages_[i].access = Access::borrow;
      if (is<AssignVariable>(i) && may_move(i)) stages_[i].access = Access::move;
    }
  }

 private:
  const Operation& operation_of(size_t stage) const {
    return graph_.operations[stages_[stage].operation];
  }
  template <class Op>
  bool is(size_t stage) const {
    return stages_[stage].kind == StageKind::core && operation_of(stage).as<Op>() != nullptr;
  }

  std::optional<int64_t> variable_of(size_t stage) const {
    if (!is<ReadVariable>(stage) && !is<AssignVariable>(stage)) return std::nullopt;
    const Node node = graph_.node(operation_of(stage));
    const bool is_known = node.input().is_constant() && node.input().elements() == 1;
    return is_known ? std::optional(node.integer(0)) : std::nullopt;
  }

  void note(size_t index) {
    const Stage& stage = stages_[index];
    const bool is_core = stage.kind == StageKind::core;
    for (const TensorId id :
         is_core ? operation_of(index).inputs : stage.stretch.part.outer_inputs) {
      last_use_[id] = index;
      ++outside_readers_[id];
    }
    if (!is_core) return;
    touches_.add(variable_of(index), index);
    if (!is<ReadVariable>(index)) writes_.add(variable_of(index), index);
  }

  bool outlasts_its_uses(size_t read) const {
    const std::optional<int64_t> variable = variable_of(read);
    return variable &&
           last_use_[operation_of(read).outputs[0]] < writes_.first_after(*variable, read);
  }

  // Only what a stretch computes has memory of its own to give. An input is the caller's, and the
  // results of a core stage, such as a loop, may share theirs.
  bool may_move(size_t assign) const {
    const TensorId value = operation_of(assign).inputs[1];
    const std::optional<OperationId> producer = uses_.producer(value);
    return producer && !graph_.operations[*producer].has_effects() && is_only_for(value, assign);
  }

  // Looks for a value that is read, updated in a stretch, and assigned again, with nothing else
  // that needs the old value or, after that stretch, the new one.
  void find_cache(size_t read) {
    const std::optional<int64_t> variable = variable_of(read);
    const TensorId before = operation_of(read).outputs[0];
    const std::optional<OperationId> update = uses_.sole_reader(before);
    if (!variable || !update || !graph_.operations[*update].updates_in_place() ||
        graph_.operations[*update].inputs[0] != before) {
      return;
    }
    const TensorId after = graph_.operations[*update].outputs[0];
    const size_t stage = last_use_[before];
    if (stages_[stage].kind != StageKind::planned) return;
    const size_t assign = touches_.first_after(*variable, read);
    if (assign == kNever || !is<AssignVariable>(assign) || variable_of(assign) != variable ||
        operation_of(assign).inputs[1] != after || !is_only_for(after, assign)) {
      return;
    }
    Stretch& stretch = stages_[stage].stretch;
    const auto position = [](const std::vector<TensorId>& ids, TensorId id) -> size_t {
      return std::ranges::find(ids, id) - ids.begin();
    };
    stretch.caches.push_back({operation_of(read).inputs[0],
                              position(stretch.part.outer_inputs, before),
                              position(stretch.part.outer_outputs, after)});
    stages_[read].access = stages_[assign].access = Access::in_place;
    writes_.add(variable, stage);
  }

  bool is_only_for(TensorId id, size_t stage) const {
    return last_use_[id] == stage && outside_readers_[id] == 1;
  }

  Stages& stages_;
  const Graph& graph_;
  const Uses& uses_;
  IdVector<TensorId, size_t> last_use_;  // a stage; after them all for an output
  IdVector<TensorId, size_t> outside_readers_{graph_.tensors.size()};  // how many stages take it
  Touches touches_;
  Touches writes_;
};

}  // namespace

Stages with_variable_access(Stages stages, const Graph& graph, const Uses& uses) {
  if (std::ranges::count(stages, StageKind::core, &Stage::kind) > 0) {
    AccessPlanner(stages, graph, uses).plan();
  }
  return stages;
}

}  // namespace plait
