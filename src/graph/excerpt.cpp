#include "graph/excerpt.h"

#include <unordered_map>

namespace plait {

Excerpt excerpt(const Graph& whole, const Uses& uses, std::span<const OperationId> operations) {
  Excerpt part;
  std::unordered_map<TensorId, TensorId> copies{{kAbsent, kAbsent}};
  const auto copy = [&](TensorId id) {
    return copies[id] = part.graph.tensors.add(whole.tensors[id]);
  };
  const auto is_outside = [&](OperationId id) {
    return !std::ranges::binary_search(operations, id);
  };

  for (const OperationId id : operations) {
    Operation operation = whole.operations[id];
    for (TensorId& input : operation.inputs) {
      if (!copies.contains(input)) {
        copy(input);
        if (!whole.tensors[input].is_constant()) {
          part.outer_inputs.push_back(input);
          part.graph.inputs.push_back(copies[input]);
        }
      }
      input = copies[input];
    }
    for (TensorId& output : operation.outputs) {
      const TensorId outer = std::exchange(output, copy(output));
      if (uses.is_output(outer) || std::ranges::any_of(uses.readers(outer), is_outside)) {
        part.outer_outputs.push_back(outer);
        part.graph.outputs.push_back(output);
      }
    }
    part.graph.operations.add(std::move(operation));
  }
  return part;
}

}  // namespace plait
