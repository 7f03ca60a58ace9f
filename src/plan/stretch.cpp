#include "plan/stretch.h"

namespace plait {
namespace {

// A few numbers worked out from shapes, such as attention's scale, are not worth a step either.
// Nor is a range of positions, which only `reference` runs, and so would cut a partition in two.
bool is_trifle(const Graph& specialized, const Graph& original, const Operation& operation) {
  const int64_t most_elements = operation.as<Arange>() != nullptr ? 1 << 16 : 16;
  const auto is_small = [&](TensorId id) {
    return id == kAbsent || specialized.tensors[id].elements() <= most_elements;
  };
  return specialized.node(operation).reads_only_constants() &&
         !original.node(operation).reads_only_constants() &&
         std::ranges::all_of(operation.outputs, is_small) && !operation.is_opaque();
}

}  // namespace

bool Stretch::is_folded(OperationId id, const Graph& exact) const {
  return kinds[id] == StageKind::shape_time ||
         is_trifle(exact, part.graph, part.graph.operations[id]);
}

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

Specialized Stretch::specialize(std::span<const Argument> inputs, const CustomRegistry& custom_ops,
                                Evaluator evaluate) const {
  Specialized result{
      {.tensors = part.graph.tensors, .inputs = part.graph.inputs, .outputs = part.graph.outputs}};
  Graph& graph = result.graph;
  for (size_t i = 0; i < inputs.size(); ++i) graph.tensors[graph.inputs[i]].shape = inputs[i].shape;
  for (const size_t i : keyed_inputs) {
    Tensor& tensor = graph.tensors[graph.inputs[i]];
    tensor.constant = SharedBytes::copy_of(inputs[i].data, tensor.bytes());
  }
  for (const OperationId id : part.graph.operations.ids()) {
    const Operation& operation = part.graph.operations[id];
    infer_outputs(graph, operation, custom_ops);
    if (is_folded(id, graph)) {
      make_outputs_constant(graph, operation, evaluate);
    } else {
      graph.operations.add(operation);
      result.placement.add(placement[id]);
    }
  }
  for (const Cache& cache : caches) {
    result.residents.insert(result.residents.end(),
                            {graph.inputs[cache.input], graph.outputs[cache.output]});
  }
  return result;
}

}  // namespace plait
