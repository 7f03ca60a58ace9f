#include "support/listing.h"

#include "support/array.h"

namespace plait::test {
namespace {

std::string name_of(TensorId id) { return id == kAbsent ? "-" : format("t{}", index_of(id)); }

std::string names_of(const std::vector<TensorId>& ids) {
  std::vector<std::string> names;
  for (const TensorId id : ids) names.push_back(name_of(id));
  return join(names);
}

std::string declaration(const Graph& graph, TensorId id) {
  const Tensor& tensor = graph.tensors[id];
  std::string text = format("  {}: {}", name_of(id), tensor);
  if (tensor.is_quantized()) {
    text += format(" scale {} zero {}{}", tensor.scale(), tensor.zero_point(),
                   tensor.quantization.per_channel() ? " (the first of each channel's)" : "");
  }
  return text;
}

std::string describe(const WindowAxis& axis) {
  return format("(stride {} dilation {} pad {}+{})", axis.stride, axis.dilation, axis.pad_before,
                axis.pad_after);
}

// Attributes that several operations have are found by name.
template <class Op>
std::string describe(const Op& op) {
  std::string text;
  if constexpr (requires { op.kind; }) text += format(" kind {}", index_of(op.kind));
  if constexpr (requires { op.axis + 0; }) text += format(" axis {}", op.axis);
  if constexpr (requires { op.keep_dims; }) text += op.keep_dims ? " keep_dims" : "";
  if constexpr (requires { op.beta; }) text += format(" beta {}", op.beta);
  if constexpr (requires { int64_t{op.height}; }) text += format(" {}x{}", op.height, op.width);
  if constexpr (requires { op.filter; })
    text += std::array{" ohwi", " ihwo", " oihw"}[index_of(op.filter)];
  if constexpr (requires { op.transposed; }) text += op.transposed ? " transposed" : "";
  if constexpr (requires { op.align_corners; }) {
    text += op.align_corners ? " align_corners" : op.half_pixel_centers ? " half_pixel" : "";
  }
  if constexpr (requires { op.window.height; }) {
    text += format(" {} x {}{}", describe(op.window.height), describe(op.window.width),
                   op.window.same ? " same" : "");
  }
  if constexpr (requires { op.activation; }) {
    const auto [min, max] = op.activation;
    if (!op.activation.is_identity()) text += format(" clamp [{}, {}]", min, max);
  }
  return text;
}

}  // namespace

std::string listing(const Graph& graph) {
  constexpr int64_t kMostValuesShown = 16;
  std::string text;
  for (const TensorId id : graph.inputs) text += declaration(graph, id) + " = input\n";
  for (const TensorId id : graph.tensors.ids()) {
    const Tensor& tensor = graph.tensors[id];
    if (!tensor.is_constant()) continue;
    const bool shown = !is_float(tensor.dtype) && tensor.elements() <= kMostValuesShown;
    text +=
        format("{} = constant {}\n", declaration(graph, id), shown ? join(values_of(tensor)) : "");
  }
  for (const Operation& operation : graph.operations) {
    const auto call = [&](const auto& op) {
      return format("{}({}){}", op.kName, names_of(operation.inputs), describe(op));
    };
    text += format("{} = {}\n", declaration(graph, operation.outputs[0]),
                   std::visit(call, operation.attributes));
  }
  return text + format("  outputs: {}\n", names_of(graph.outputs));
}

}  // namespace plait::test
