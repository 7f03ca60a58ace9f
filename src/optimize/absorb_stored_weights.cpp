#include "graph/uses.h"
#include "optimize/optimize.h"

namespace plait {
namespace {

// Makes a float32 operand the tensor that an `Op` makes it from, if `is_readable` says so of that.
template <class Op>
void absorb(const Graph& graph, const Uses& uses, TensorId& operand,
            FunctionRef<bool(const Tensor&)> is_readable) {
  if (graph.tensors[operand].dtype != DType::f32) return;
  const auto producer = uses.producer(operand);
  if (!producer || !graph.operations[*producer].is_one_of<Op>()) return;
  const TensorId stored = graph.operations[*producer].inputs[0];
  if (is_readable(graph.tensors[stored])) operand = stored;
}

// Plain codes whose decoding has a scale for each channel, as one block for each channel.
Tensor with_channel_scales(Tensor codes, const Quantization& quantization, size_t channel_axis) {
  std::vector<float> scales;
  for (int64_t i = 0; i < codes.shape[channel_axis]; ++i) scales.push_back(quantization.scale(i));
  BlockEncoding encoding = *codes.blocks;
  encoding.extents = codes.shape;
  encoding.extents[channel_axis] = 1;
  encoding.scales = SharedBytes::copy_of(scales.data(), scales.size() * sizeof(float));
  pack_as(codes, std::move(encoding));
  return codes;
}

void absorb_channel_scales(Graph& graph, const Uses& uses, Operation& product) {
  const Node node = graph.node(product);
  const Tensor& weights = node.input(1);
  const auto producer = uses.producer(node.input_id(1));
  if (!producer || !graph.operations[*producer].is_one_of<Decode>() || !weights.is_quantized() ||
      node.input().dtype != DType::f32 || weights.rank() != 2 || weights.elements() == 0 ||
      std::ranges::any_of(weights.quantization.zero_points, std::identity{})) {
    return;
  }
  product.inputs[1] = graph.tensors.add(
      with_channel_scales(graph.node(graph.operations[*producer]).input(), weights.quantization,
                          product.as<FullyConnected>()->channel_axis()));
}

}  // namespace

Graph absorb_stored_weights(Graph graph) {
  const Uses uses(graph);
  for (Operation& operation : graph.operations) {
    if (const auto* gather = operation.as<Gather>()) {
      absorb<Decode>(graph, uses, operation.inputs[0], [&](const Tensor& table) {
        return gather->takes_rows() && Gather::takes_packed(table);
      });
    }
    if (!operation.has_weights()) continue;
    absorb<Convert>(graph, uses, operation.inputs[1],
                    [](const Tensor& stored) { return is_16_bit_float(stored.dtype); });
    if (const auto* dense = operation.as<FullyConnected>()) {
      absorb<Decode>(graph, uses, operation.inputs[1], [&](const Tensor& stored) {
        return suits_products(stored, 1 - dense->channel_axis());
      });
      absorb_channel_scales(graph, uses, operation);
    }
  }
  return graph;
}

}  // namespace plait
