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

// See `with_lengths_kept` in optimize/symbolic_rules.h.
void check_nonzero_axes(const Tensor& tensor) {
  for (size_t axis = 0; tensor.nonzero_axes >> axis != 0 && axis < tensor.rank(); ++axis) {
    expect_supported(
        tensor.shape[axis] != 0 || (tensor.nonzero_axes >> axis & 1) == 0,
        "'{}' is {}, and a later Reshape would take the 0 of axis {} to mean another length; "
        "if that is intended, turn the option `optimize` off",
        tensor.name, tensor, axis);
  }
}

// Allocates nothing but for a custom operator, so that it can be part of an eager run.
template <class Op>
void apply_rule(const Op& op, const Node& node, const CustomRegistry& custom_ops,
                Tensors& tensors) {
  const auto set = [&](size_t i, const Shape& shape) {
    check_shape(shape);
    tensors[node.output_id(i)].shape = shape;
  };
  if constexpr (std::is_same_v<Op, Custom>) {
    const std::vector<Shape> shapes = CustomCall(custom_ops, op, node).infer();
    for (size_t i = 0; i < shapes.size(); ++i) set(i, shapes[i]);
  } else if constexpr (requires { op.infer(node, 0); }) {
    for (size_t i = 0; i < node.output_count(); ++i) set(i, op.infer(node, i));
  } else if constexpr (!requires { Op::kInCore; }) {
    set(0, op.infer(node));
  }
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
      if (!node.has_input(i)) continue;
      check_channels(node.input(i));
      check_nonzero_axes(node.input(i));
    }
    std::visit([&](const auto& op) { apply_rule(op, node, custom_ops, graph.tensors); },
               operation.attributes);
  };
  with_context([&] { return to_string(operation); }, infer);
}

void infer_shapes(Graph& graph) {
  IdVector<TensorId, bool> unknown(graph.tensors.size());
  for (const Operation& operation : graph.operations) {
    const bool known = !operation.is_opaque() && has_constant_shape_operands(graph, operation) &&
                       std::ranges::none_of(operation.inputs, [&](TensorId input) -> bool {
                         return input != kAbsent && unknown[input];
                       });
    if (known) infer_outputs(graph, operation);
    for (const TensorId output : operation.outputs) unknown[output] = !known;
  }
}

void make_outputs_constant(Graph& graph, const Operation& operation, Evaluator evaluate) {
  const std::vector<SharedBytes> values = evaluate(graph, operation);
  for (size_t i = 0; i < values.size(); ++i)
    graph.tensors[operation.outputs[i]].constant = values[i];
}

}  // namespace plait
