#include "graph/stage_kinds.h"

namespace plait {
namespace {

// The tensors whose values follow from constants and shapes alone.
IdVector<TensorId, bool> find_known(const Graph& graph) {
  IdVector<TensorId, bool> known;
  for (const Tensor& tensor : graph.tensors) known.add(tensor.is_constant());
  const auto is_known = [&](TensorId id) -> bool { return id == kAbsent || known[id]; };
  for (const Operation& operation : graph.operations) {
    const bool follows =
        operation.as<ShapeOf>() != nullptr ||
        (!operation.is_opaque() && std::ranges::all_of(operation.inputs, is_known));
    for (const TensorId output : operation.outputs) known[output] = follows;
  }
  return known;
}

}  // namespace

IdVector<OperationId, StageKind> find_stage_kinds(const Graph& graph) {
  const IdVector<TensorId, bool> known = find_known(graph);
  IdVector<TensorId, bool> wanted(graph.tensors.size());  // known, and a shape depends on it
  IdVector<OperationId, StageKind> kinds(graph.operations.size(), StageKind::planned);
  for (size_t index = kinds.size(); index-- > 0;) {
    const Operation& operation = graph.operations[OperationId(index)];
    StageKind& kind = kinds[OperationId(index)];
    if (operation.as<ShapeOf>() != nullptr) {
      kind = StageKind::shape_time;
      continue;
    }
    if (operation.is_in_core()) kind = StageKind::core;
    if (std::ranges::any_of(operation.outputs, [&](TensorId id) -> bool { return wanted[id]; })) {
      kind = StageKind::shape_time;
    }
    for (size_t i = 0; i < operation.inputs.size(); ++i) {
      const TensorId input = operation.inputs[i];
      if (input == kAbsent || (kind != StageKind::shape_time && !operation.is_shape_operand(i)))
        continue;
      if (known[input]) wanted[input] = true;
      if (!known[input] && operation.may_run_eagerly()) kind = StageKind::eager;
    }
  }
  return kinds;
}

}  // namespace plait
