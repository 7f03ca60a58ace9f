#include "plan/stages.h"

#include <set>

#include "plan/variable_access.h"

namespace plait {
namespace {

std::vector<size_t> keyed_inputs_of(const Stretch& stretch) {
  const Graph& graph = stretch.part.graph;
  std::set<TensorId> keyed;
  for (const OperationId id : graph.operations.ids()) {
    const Operation& operation = graph.operations[id];
    const bool reads_all =
        stretch.kinds[id] == StageKind::shape_time && operation.as<ShapeOf>() == nullptr;
    for (size_t i = 0; i < operation.inputs.size(); ++i) {
      if (reads_all || operation.is_shape_operand(i)) keyed.insert(operation.inputs[i]);
    }
  }
  std::vector<size_t> positions;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    if (keyed.contains(graph.inputs[i])) positions.push_back(i);
  }
  return positions;
}

class Splitter {
 public:
  Splitter(const Graph& graph, const Placement& placement, size_t& next_index)
      : graph_(graph),
        placement_(placement),
        next_index_(next_index),
        uses_(graph),
        kinds_(find_stage_kinds(graph)) {}

  Stages split() {
    for (const OperationId id : graph_.operations.ids()) take(id);
    close();
    return with_variable_access(std::move(stages_), graph_, uses_);
  }

 private:
  void take(OperationId id) {
    if (taken_early_.contains(id)) return;
    const Operation& operation = graph_.operations[id];
    if (operation.as<AssignVariable>() != nullptr) return assignments_.push_back(id);
    if (kinds_[id] == StageKind::planned || kinds_[id] == StageKind::shape_time) {
      if (needs_open_value_for_shape(operation)) close();
      return open_.push_back(id);
    }
    if (!can_go_first(operation)) close();
    stages_.push_back(
        {kinds_[id], id, kinds_[id] == StageKind::eager ? stretch_of({id}) : Stretch{}});
  }

  std::optional<OperationId> open_producer(TensorId tensor) const {
    const auto producer = tensor != kAbsent ? uses_.producer(tensor) : std::nullopt;
    return producer && std::ranges::binary_search(open_, *producer) ? producer : std::nullopt;
  }

  bool needs_open_value_for_shape(const Operation& operation) const {
    for (size_t i = 0; i < operation.inputs.size(); ++i) {
      const auto producer = open_producer(operation.inputs[i]);
      if (producer && operation.is_shape_operand(i) && kinds_[*producer] != StageKind::shape_time) {
        return true;
      }
    }
    return false;
  }

  // Whether it may run before the open stretch and the assignments that wait for that.
  bool can_go_first(const Operation& operation) const {
    const auto is_open = [&](TensorId input) { return open_producer(input).has_value(); };
    if (operation.has_effects() || std::ranges::any_of(operation.inputs, is_open)) return false;
    if (operation.as<ReadVariable>() == nullptr) return true;
    constexpr size_t kMostWaiting = 256;  // each read looks at them all
    return assignments_.size() <= kMostWaiting &&
           std::ranges::all_of(assignments_, [&](OperationId assignment) {
             return name_other_variables(operation, graph_.operations[assignment]);
           });
  }

  bool name_other_variables(const Operation& a, const Operation& b) const {
    const Node first = graph_.node(a);
    const Node second = graph_.node(b);
    return first.input().is_constant() && second.input().is_constant() &&
           first.integer(0) != second.integer(0);
  }

  Stretch stretch_of(const std::vector<OperationId>& operations) {
    Stretch stretch{next_index_++, excerpt(graph_, uses_, operations)};
    for (const OperationId id : operations) {
      stretch.placement.add(placement_[id].backend);
      stretch.kinds.add(kinds_[id]);
    }
    stretch.keyed_inputs = keyed_inputs_of(stretch);
    return stretch;
  }

  // A tensor should not have to outlast its stretch only to be measured in a later one.
  void take_shapes_of_open_values() {
    std::set<OperationId> later;
    for (const OperationId id : open_) {
      for (const TensorId output : graph_.operations[id].outputs) {
        for (const OperationId reader : uses_.readers(output)) {
          if (reader > open_.back() && graph_.operations[reader].as<ShapeOf>() != nullptr)
            later.insert(reader);
        }
      }
    }
    open_.insert(open_.end(), later.begin(), later.end());
    taken_early_.merge(later);
  }

  void close() {
    take_shapes_of_open_values();
    if (!open_.empty())
      stages_.push_back({StageKind::planned, {}, stretch_of(std::exchange(open_, {}))});
    for (const OperationId id : std::exchange(assignments_, {}))
      stages_.push_back({StageKind::core, id});
  }

  const Graph& graph_;
  const Placement& placement_;
  size_t& next_index_;
  Uses uses_;
  IdVector<OperationId, StageKind> kinds_;
  Stages stages_;
  std::vector<OperationId> open_;
  std::set<OperationId> taken_early_;
  std::vector<OperationId> assignments_;
};

}  // namespace

Stages split_into_stages(const Graph& graph, const Placement& placement, size_t& next_index) {
  return Splitter(graph, placement, next_index).split();
}

}  // namespace plait
