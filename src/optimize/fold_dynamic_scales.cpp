// A dynamically quantized model multiplies integers, and then multiplies the result by the product
// of two scales. Both of those have a place in a dynamic product.

#include "graph/uses.h"
#include "optimize/formulas.h"

namespace plait {
namespace {

bool is_unscaled(const Operation& operation, const Node& node) {
  if (!operation.is_product() || !is_dynamic_product(node) || node.has_input(2)) return false;
  const auto is_one = [](float scale) { return scale == 1; };
  return operation.applied_activation().is_identity() &&
         scalar_in(node.input(kDynamicScale)) == 1 &&
         std::ranges::all_of(node.input(1).quantization.scales, is_one);
}

class ScaleFolder {
 public:
  ScaleFolder(Graph& graph, MayFold may_fold) : graph_(graph), uses_(graph), may_fold_(may_fold) {}

  void fold_into(Operation& product) {
    const Node node = graph_.node(product);
    const TensorId scale = scale_beside(node.input_id(kDynamicZeroPoint));
    const TensorId result = after_moves(node.output_id());
    const auto scaling = uses_.sole_reader(result);
    if (scale == kAbsent || !is_multiplication(scaling)) return;
    Operation& multiply = graph_.operations[*scaling];
    const auto scales = uses_.producer(other_input(multiply, result));
    if (!is_multiplication(scales) ||
        std::ranges::count(graph_.operations[*scales].inputs, scale) != 1)
      return;

    const Tensor& own = graph_.tensors[other_input(graph_.operations[*scales], scale)];
    const std::optional<Tensor> weights = with_scales(product, own, result == node.output_id());
    if (!weights || !fold_parts(graph_, {*scales, *scaling}, product, may_fold_)) return;
    product.inputs[1] = graph_.tensors.add(*weights);
    product.inputs[kDynamicScale] = scale;
    // The two trade results, which leaves the multiplication behind as dead code.
    const TensorId scaled = std::exchange(multiply.outputs[0], result);
    graph_.operations[*uses_.producer(result)].outputs[0] = scaled;
    std::ranges::replace(multiply.inputs, result, scaled);
  }

 private:
  bool is_multiplication(std::optional<OperationId> id) const {
    return id && is_plain<Binary>(graph_.operations[*id], Binary::Kind::multiply);
  }

  // The scale that was chosen along with it, and so is a scalar that exists before the product.
  TensorId scale_beside(TensorId zero_point) const {
    const auto producer = uses_.producer(zero_point);
    if (!producer || graph_.operations[*producer].as<DynamicQuantize>() == nullptr) return kAbsent;
    return graph_.operations[*producer].outputs[DynamicQuantize::kScale];
  }

  // A convolution's result first goes back to the file's layout.
  TensorId after_moves(TensorId id) const {
    while (const auto reader = uses_.sole_reader(id)) {
      const Operation& next = graph_.operations[*reader];
      if (next.as<Transpose>() == nullptr && next.as<Reshape>() == nullptr) break;
      id = next.outputs[0];
    }
    return id;
  }

  std::optional<Tensor> with_scales(const Operation& product, const Tensor& scales,
                                    bool channels_are_last) const {
    Tensor weights = graph_.tensors[product.inputs[1]];
    const auto* conv = product.as<Conv>();
    const size_t axis =
        conv != nullptr ? conv->channel_axis() : product.as<FullyConnected>()->channel_axis();
    if (!weights.is_constant() || axis >= weights.rank() || !is_row_constant(scales) ||
        scales.rank() > 1) {
      return std::nullopt;
    }
    const bool fits = scales.elements() == 1
                          ? scales.rank() == 0 || channels_are_last || conv != nullptr
                          : channels_are_last && scales.elements() == weights.shape[axis];
    if (!fits) return std::nullopt;
    const Quantization old = std::exchange(weights.quantization, {.axis = static_cast<int>(axis)});
    for (int64_t i = 0; i < std::max(scales.elements(), std::ssize(old.scales)); ++i) {
      const auto scale =
          element_as<float>(scales.dtype, scales.constant.data(), i % scales.elements());
      if (!std::isfinite(scale) || scale < 0) return std::nullopt;
      weights.quantization.scales.push_back(scale);
      weights.quantization.zero_points.push_back(old.zero_point(i));
    }
    return weights;
  }

  Graph& graph_;
  Uses uses_;
  MayFold may_fold_;
};

}  // namespace

Graph fold_dynamic_scales(Graph graph, MayFold may_fold) {
  ScaleFolder folder(graph, may_fold);
  for (Operation& operation : graph.operations) {
    if (is_unscaled(operation, graph.node(operation))) folder.fold_into(operation);
  }
  return graph;
}

}  // namespace plait
