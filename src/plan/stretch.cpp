#include "plan/stretch.h"

#include <set>

#include "graph/infer.h"

namespace plait {
namespace {

std::vector<TensorId> shape_operands(const Operation& operation) {
  std::vector<TensorId> operands;
  for (size_t i = 0; i < operation.inputs.size(); ++i) {
    if (operation.is_shape_operand(i)) operands.push_back(operation.inputs[i]);
  }
  return operands;
}

std::vector<size_t> keyed_inputs_of(const Graph& graph) {
  std::set<TensorId> keyed;
  for (const Operation& operation : graph.operations) {
    for (const TensorId operand : shape_operands(operation)) keyed.insert(operand);
  }
  std::vector<size_t> positions;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    if (keyed.contains(graph.inputs[i])) positions.push_back(i);
  }
  return positions;
}

std::vector<std::vector<OperationId>> group_operations(const Graph& graph, const Uses& uses) {
  std::vector<std::vector<OperationId>> groups;
  const auto is_computed_in_last_group = [&](TensorId tensor) {
    const auto producer = uses.producer(tensor);
    return producer && *producer >= groups.back().front();
  };
  for (const OperationId id : graph.operations.ids()) {
    if (groups.empty() ||
        std::ranges::any_of(shape_operands(graph.operations[id]), is_computed_in_last_group)) {
      groups.emplace_back();
    }
    groups.back().push_back(id);
  }
  return groups;
}

}  // namespace

void Stretch::make_key(std::span<const Argument> inputs, PlanKey& key) const {
  key.clear();
  for (const Argument& input : inputs) {
    key.push_back(static_cast<int64_t>(input.shape.size()));
    key.insert(key.end(), input.shape.begin(), input.shape.end());
  }
  for (const size_t i : keyed_inputs) {
    const DType dtype = part.graph.tensors[part.graph.inputs[i]].dtype;
    const size_t bytes = product(inputs[i].shape) * size_of(dtype);
    const size_t start = key.size();
    key.resize(start + divide_up(bytes, sizeof(int64_t)));
    copy_bytes(key.data() + start, inputs[i].data, bytes);
  }
}

Graph Stretch::specialize(std::span<const Argument> inputs,
                          const CustomRegistry& custom_ops) const {
  Graph graph = part.graph;
  for (size_t i = 0; i < inputs.size(); ++i) graph.tensors[graph.inputs[i]].shape = inputs[i].shape;
  for (const size_t i : keyed_inputs) {
    Tensor& tensor = graph.tensors[graph.inputs[i]];
    tensor.constant = SharedBytes::copy_of(inputs[i].data, tensor.bytes());
  }
  for (const Operation& operation : graph.operations) infer_outputs(graph, operation, custom_ops);
  return graph;
}

std::vector<Stretch> split_into_stretches(const Graph& graph, const Placement& placement) {
  const Uses uses(graph);
  std::vector<Stretch> stretches;
  for (const std::vector<OperationId>& group : group_operations(graph, uses)) {
    Stretch stretch{excerpt(graph, uses, group)};
    for (const OperationId id : group) stretch.placement.add(placement[id].backend);
    stretch.keyed_inputs = keyed_inputs_of(stretch.part.graph);
    stretches.push_back(std::move(stretch));
  }
  return stretches;
}

}  // namespace plait
