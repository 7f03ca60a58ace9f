#include "runtime/given_shapes.h"

#include "graph/verify.h"
#include "runtime/known_shapes.h"
#include "runtime/session.h"

namespace plait {
namespace {

void fix_shape(Tensor& tensor, const Shape& shape) {
  tensor.shape = shape;
  tensor.open_shape = false;
  tensor.open_axes = 0;
  tensor.declared.reset();
}

class Shaper {
 public:
  Shaper(Graph& graph, const Signature* signature) : graph_(graph), signature_(signature) {}

  void apply(const ShapeArgument& argument) {
    if (Tensor* input = argument.name.empty() ? &next_input() : input_named(argument.name)) {
      return fix_input(*input, argument.shape);
    }
    const bool is_found = fix_everywhere(argument);
    if (!is_found) refuse(format("there is no input or open dimension '{}'", argument.name));
  }

 private:
  // The other inputs follow it in the dimensions of one name, until they get shapes of their own.
  void fix_input(Tensor& input, const Shape& shape) {
    check_input_shape(input, shape);
    const Dimensions dimensions = dimensions_of(input);
    fix_shape(input, shape);
    for (size_t axis = 0; axis < dimensions.size(); ++axis) {
      if (!dimensions[axis].name.empty()) fix_everywhere({dimensions[axis].name, {shape[axis]}});
    }
  }

  bool fix_everywhere(const ShapeArgument& dimension) {
    bool is_found = false;
    for (const TensorId id : graph_.inputs)
      is_found |= fix_dimension(graph_.tensors[id], dimension);
    return is_found;
  }

  Tensor& next_input() {
    if (unnamed_ == graph_.inputs.size()) refuse("there are more shapes than inputs");
    return graph_.tensors[graph_.inputs[unnamed_++]];
  }

  Tensor* input_named(const std::string& name) {
    if (signature_ != nullptr && signature_->inputs.contains(name))
      return &graph_.tensors[graph_.inputs[signature_->inputs.at(name)]];
    for (const TensorId id : graph_.inputs) {
      if (graph_.tensors[id].name == name) return &graph_.tensors[id];
    }
    return nullptr;
  }

  // Returns whether the input has a dimension of that name.
  static bool fix_dimension(Tensor& input, const ShapeArgument& argument) {
    Dimensions dimensions = dimensions_of(input);
    if (std::ranges::count(dimensions, argument.name, &Dimension::name) == 0) return false;
    if (argument.shape.size() != 1) {
      fail(ErrorCode::invalid_argument, "'{}' is one dimension, so it takes one length; got {}",
           argument.name, argument.shape);
    }
    for (size_t axis = 0; axis < dimensions.size(); ++axis) {
      if (dimensions[axis].name != argument.name) continue;
      dimensions[axis] = {input.shape[axis] = argument.shape[0]};
      input.open_axes &= ~(1U << axis);
    }
    check_input_shape(input, input.shape);
    input.open_shape = input.open_axes != 0;
    input.declared = std::make_shared<Dimensions>(std::move(dimensions));
    return true;
  }

  [[noreturn]] void refuse(const std::string& problem) const {
    std::vector<std::string> inputs;
    for (const TensorId id : graph_.inputs) {
      const Tensor& input = graph_.tensors[id];
      inputs.push_back(format("'{}' [{}]", input.name, join(dimensions_of(input))));
    }
    fail(ErrorCode::invalid_argument, "{}; the inputs are {}", problem, join(inputs));
  }

  Graph& graph_;
  const Signature* signature_;
  size_t unnamed_ = 0;
};

void fix_output_shapes(Model& model, GraphId id) {
  Graph& graph = model.graphs[id];
  std::vector<Shape> shapes;
  for (const TensorId input : graph.inputs) {
    if (graph.tensors[input].open_shape) return;
    shapes.push_back(graph.tensors[input].shape);
  }
  const ShapedGraph known = with_known_shapes(model, id, shapes);
  for (const TensorId output : graph.outputs) {
    if (!known.is_unknown[output])
      fix_shape(graph.tensors[output], known.graph.tensors[output].shape);
  }
}

}  // namespace

Model with_shapes(Model model, std::span<const ShapeArgument> shapes, std::string_view signature) {
  if (shapes.empty()) return model;
  const Signature* chosen = find_signature(model, signature);
  const GraphId id = chosen != nullptr ? chosen->graph : GraphId::main;
  const auto reshape = [&] {
    Shaper shaper(model.graphs[id], chosen);
    for (const ShapeArgument& each : shapes) shaper.apply(each);
    model.graphs[id] = verified(std::move(model.graphs[id]));
  };
  with_context([] { return "--shape"; }, reshape);
  fix_output_shapes(model, id);
  return model;
}

}  // namespace plait
