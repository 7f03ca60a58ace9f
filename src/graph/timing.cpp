#include "graph/timing.h"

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

IdVector<OperationId, Timing> find_timings(const Graph& graph) {
  const IdVector<TensorId, bool> known = find_known(graph);
  IdVector<TensorId, bool> wanted(graph.tensors.size());  // known, and a shape depends on it
  IdVector<OperationId, Timing> timings(graph.operations.size(), Timing::planned);
  for (size_t index = timings.size(); index-- > 0;) {
    const Operation& operation = graph.operations[OperationId(index)];
    Timing& timing = timings[OperationId(index)];
    if (operation.as<ShapeOf>() != nullptr) {
      timing = Timing::shape_time;
      continue;
    }
    if (operation.is_in_core()) timing = Timing::core;
    if (std::ranges::any_of(operation.outputs, [&](TensorId id) -> bool { return wanted[id]; })) {
      timing = Timing::shape_time;
    }
    for (size_t i = 0; i < operation.inputs.size(); ++i) {
      const TensorId input = operation.inputs[i];
      if (input == kAbsent || (timing != Timing::shape_time && !operation.is_shape_operand(i)))
        continue;
      if (known[input]) wanted[input] = true;
      if (!known[input] && operation.may_run_eagerly()) timing = Timing::eager;
    }
  }
  return timings;
}

}  // namespace plait
