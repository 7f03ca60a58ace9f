// A convolution over one axis is one over an image of a single row, between an expansion and a
// squeeze. Those two would keep it from taking in its activation and its residual.

#include <map>

#include "graph/builder.h"
#include "graph/uses.h"
#include "optimize/optimize.h"

namespace plait {
namespace {

constexpr int32_t kRowAxis = 1;
// A constant of this rank broadcasts alike with and without that axis.
constexpr size_t kAxesAfterRows = 2;

class SqueezeSinker {
 public:
  explicit SqueezeSinker(Graph& graph) : graph_(graph), builder_(graph), uses_(graph) {
    for (const Operation& operation : graph.operations) {
      if (squeezes_own_image(operation)) images_[operation.outputs[0]] = operation.inputs[0];
    }
  }

  bool has_work() const { return !images_.empty(); }

  // What it makes needless is left behind as dead code.
  void rewrite(Operation operation) {
    for (TensorId& input : operation.inputs) {
      if (const auto found = same_.find(input); found != same_.end()) input = found->second;
    }
    if (reshapes_rows(operation, Reshape::Kind::expand) && images_.contains(operation.inputs[0])) {
      same_[operation.outputs[0]] = images_[operation.inputs[0]];
    }
    if (can_work_on_images(operation)) return add_on_images(std::move(operation));
    graph_.operations.add(std::move(operation));
  }

 private:
  bool reshapes_rows(const Operation& operation, Reshape::Kind kind) const {
    const auto* reshape = operation.as<Reshape>();
    const Node node = graph_.node(operation);
    return reshape != nullptr && reshape->kind == kind && node.has_input(1) &&
           node.input(1).is_constant() && node.input(1).elements() == 1 &&
           node.integer(1) == kRowAxis && same_encoding(node.input(), node.output());
  }

  // A squeeze that the model itself asks for must stay, since it may fail.
  bool squeezes_own_image(const Operation& operation) const {
    if (!reshapes_rows(operation, Reshape::Kind::squeeze)) return false;
    const auto producer = uses_.producer(operation.inputs[0]);
    return producer && graph_.operations[*producer].is_one_of<Conv, TransposeConv, Pool>() &&
           graph_.operations[*producer].origins == operation.origins;
  }

  bool can_work_on_images(const Operation& operation) const {
    const auto is_squeezed = [&](TensorId id) { return images_.contains(id); };
    const auto suits = [&](TensorId id) {
      const Tensor& tensor = graph_.tensors[id];
      return is_squeezed(id) || (tensor.is_constant() && tensor.rank() <= kAxesAfterRows);
    };
    return operation.is_one_of<Unary, Binary>() && std::ranges::all_of(operation.inputs, suits) &&
           std::ranges::any_of(operation.inputs, is_squeezed);
  }

  void add_on_images(Operation operation) {
    for (TensorId& input : operation.inputs) {
      if (images_.contains(input)) input = images_[input];
    }
    const TensorId result = operation.outputs[0];
    const TensorId image = images_[result] = builder_.reencoded(result, graph_.tensors[result]);
    operation.outputs = {image};
    graph_.operations.add(operation);
    graph_.operations.add({Reshape{Reshape::Kind::squeeze},
                           {image, builder_.integers({kRowAxis})},
                           {result},
                           std::move(operation.origins)});
  }

  Graph& graph_;
  GraphBuilder builder_;
  Uses uses_;                            // of the graph as it was
  std::map<TensorId, TensorId> images_;  // by their squeezed forms
  std::map<TensorId, TensorId> same_;    // the image that an expansion gives back
};

}  // namespace

Graph sink_squeezes(Graph graph) {
  SqueezeSinker sinker(graph);
  if (!sinker.has_work()) return graph;
  for (Operation& operation : std::exchange(graph.operations, {})) {
    sinker.rewrite(std::move(operation));
  }
  return graph;
}

}  // namespace plait
