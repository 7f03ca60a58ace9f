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

std::vector<Shape> output_shapes(const Operation& operation, const Node& node,
                                 const CustomRegistry& custom_ops) {
  const auto rule = [&]<class Op>(const Op& op) -> std::vector<Shape> {
    if constexpr (std::is_same_v<Op, Custom>) {
      return CustomCall(custom_ops, op, node).infer();
    } else {
      return {op.infer(node)};
    }
  };
  return std::visit(rule, operation.attributes);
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

void infer_outputs(Graph& graph, const Operation& operation, const CustomRegistry& custom_ops) {
  const auto infer = [&] {
    const Node node = graph.node(operation);
    for (size_t i = 0; i < node.input_count(); ++i) {
      if (node.has_input(i)) check_channels(node.input(i));
    }
    const std::vector<Shape> shapes = output_shapes(operation, node, custom_ops);
    for (size_t i = 0; i < shapes.size(); ++i) {
      check_shape(shapes[i]);
      graph.tensors[operation.outputs[i]].shape = shapes[i];
    }
  };
  with_context([&] { return to_string(operation); }, infer);
}

void infer_shapes(Graph& graph) {
  IdVector<TensorId, bool> unknown(graph.tensors.size());
  for (const Operation& operation : graph.operations) {
    const bool known = operation.as<Custom>() == nullptr &&
                       has_constant_shape_operands(graph, operation) &&
                       std::ranges::none_of(operation.inputs, [&](TensorId input) -> bool {
                         return input != kAbsent && unknown[input];
                       });
    if (known) infer_outputs(graph, operation);
    for (const TensorId output : operation.outputs) unknown[output] = !known;
  }
}

}  // namespace plait
