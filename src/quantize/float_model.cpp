#include "quantize/float_model.h"

#include "export/fixed_model.h"
#include "graph/builder.h"

namespace plait::quantize {
namespace {

// A quantized pool must keep its input's scale, which is far too coarse for the average of a whole
// image. A mean has a scale of its own.
void make_mean_of_global_pool(Graph& graph, Operation& operation) {
  const auto* pool = operation.as<Pool>();
  if (pool == nullptr || pool->kind != Pool::Kind::average || !pool->activation.is_identity()) {
    return;
  }
  const PoolGeometry geometry = pool->geometry(graph.node(operation));
  const auto is_whole = [](const SlidingAxis& axis) {
    return axis.size == axis.input && !axis.reads_padding();
  };
  if (!is_whole(geometry.height) || !is_whole(geometry.width)) return;
  operation.attributes = Reduce{.keep_dims = true};
  operation.inputs.push_back(GraphBuilder(graph).integers({1, 2}));
}

// Only a fully connected layer may have a scale for each channel, and a bias to correct.
void make_layer_of_matrix_product(const Graph& graph, Operation& operation) {
  const auto* product = operation.as<BatchMatMul>();
  if (product == nullptr || product->transpose_a) return;
  const Node node = graph.node(operation);
  if (!is_activation(node.input()) || !node.is_known(1) || node.input(1).rank() != 2) return;
  operation.attributes = FullyConnected{.keep_dims = true, .transposed = !product->transpose_b};
}

}  // namespace

Model float_model(const Model& model, std::span<const Shape> inputs) {
  Model fixed = fixed_model(model, inputs);
  for (Graph& graph : fixed.graphs) {
    for (Operation& operation : graph.operations) {
      make_mean_of_global_pool(graph, operation);
      make_layer_of_matrix_product(graph, operation);
    }
  }
  return fixed;
}

std::vector<TensorId> activations_of(const Graph& graph) {
  std::vector<TensorId> ids = graph.inputs;
  for (const Operation& operation : graph.operations) {
    ids.insert(ids.end(), operation.outputs.begin(), operation.outputs.end());
  }
  std::erase_if(ids, [&](TensorId id) { return !is_activation(graph.tensors[id]); });
  return ids;
}

}  // namespace plait::quantize
