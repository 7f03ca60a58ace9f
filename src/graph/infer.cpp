#include "graph/infer.h"

namespace plait {
namespace {

// Kernels index the scales by channel, so they must keep step with a shape that changes.
void check_channels(const Tensor& tensor) {
  const Quantization& quantization = tensor.quantization;
  if (!quantization.per_channel()) return;
  expect(quantization.axis >= 0 && quantization.axis < tensor.rank() &&
             tensor.shape[quantization.axis] == quantization.scales.size(),
         "'{}' is {} but has {} scales along axis {}", tensor.name, tensor,
         quantization.scales.size(), quantization.axis);
}

}  // namespace

bool has_constant_shape_operands(const Graph& graph, const Operation& operation) {
  for (size_t i = 0; i < operation.inputs.size(); ++i) {
    if (operation.is_shape_operand(i) && !graph.tensors[operation.inputs[i]].is_constant()) {
      return false;
    }
  }
  return true;
}

void infer_outputs(Graph& graph, const Operation& operation) {
  const Node node = graph.node(operation);
  with_context([&] { return to_string(operation); },
               [&] {
                 for (size_t i = 0; i < node.input_count(); ++i) {
                   if (node.has_input(i)) check_channels(node.input(i));
                 }
                 const Shape shape = std::visit([&](const auto& op) { return op.infer(node); },
                                                operation.attributes);
                 check_shape(shape);
                 graph.tensors[operation.outputs[0]].shape = shape;
               });
}

void infer_shapes(Graph& graph) {
  IdVector<TensorId, bool> unknown(graph.tensors.size());
  for (const Operation& operation : graph.operations) {
    const bool known = has_constant_shape_operands(graph, operation) &&
                       std::ranges::none_of(operation.inputs, [&](TensorId input) -> bool {
                         return input != kAbsent && unknown[input];
                       });
    if (known) infer_outputs(graph, operation);
    for (const TensorId output : operation.outputs) unknown[output] = !known;
  }
}

}  // namespace plait
