#include "graph/lists.h"

namespace plait {
namespace {

constexpr int64_t kLongestList = 4 * kMaxRank;

void copy_elements(const StridedCopy& copy, const Node& node, std::byte* output) {
  const size_t size = size_of(node.output().dtype);
  for (int64_t element = 0; element < copy.elements(); ++element) {
    int64_t from = copy.from;
    int64_t to = copy.to;
    int64_t rest = element;
    for (const CopyAxis& axis : copy.axes) {
      from += rest % axis.length * axis.from;
      to += rest % axis.length * axis.to;
      rest /= axis.length;
    }
    copy_bytes(output + to * size, node.input(copy.input).constant.data() + from * size, size);
  }
}

// Nothing, unless there is an overload for the operation.
template <class Op>
SharedBytes moved_list(const Op& /*op*/, const Node& /*node*/) {
  return {};
}

template <Copying Op>
SharedBytes moved_list(const Op& op, const Node& node) {
  AlignedBytes bytes(node.output().bytes());
  if (bytes.size() > 0)
    op.copies(node, [&](const StridedCopy& copy) { copy_elements(copy, node, bytes.data()); });
  return bytes;
}

SharedBytes moved_list(const Concat& /*op*/, const Node& node) {
  if (node.output().rank() != 1) return {};
  std::string joined;
  for (size_t i = 0; i < node.input_count(); ++i) joined += node.input(i).constant.text();
  return SharedBytes::copy_of(joined.data(), joined.size());
}

}  // namespace

void fold_list(Graph& graph, const Operation& operation) {
  if (operation.outputs.size() != 1) return;
  const Node node = graph.node(operation);
  Tensor& output = graph.tensors[operation.outputs[0]];
  // Bytes are copied as they are, so floats of another width must wait for `widen_floats`.
  const auto is_constant = [&](TensorId id) {
    if (id == kAbsent) return true;
    const Tensor& input = graph.tensors[id];
    return input.is_constant() && (!is_float(input.dtype) || input.dtype == output.dtype);
  };
  if (operation.as<ShapeOf>() != nullptr) {
    if (output.dtype != DType::i64) return;
    output.constant = SharedBytes::copy_of(node.input().shape.data(), output.bytes());
  } else if (!std::ranges::all_of(operation.inputs, is_constant) ||
             output.quantization.per_channel()) {
    return;
  } else if (operation.as<Reshape>() != nullptr) {
    output.constant = node.input().constant;
  } else if (output.elements() <= kLongestList) {
    output.constant =
        std::visit([&](const auto& op) { return moved_list(op, node); }, operation.attributes);
  }
}

}  // namespace plait
