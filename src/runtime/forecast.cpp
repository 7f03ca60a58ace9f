#include "runtime/forecast.h"

#include "backends/reference/reference.h"

namespace plait {
namespace {

// Follows a graph's stages as a run does, with shapes, and with the values that follow from them.
class Forecaster {
 public:
  Forecaster(const Program& program, GraphId id, bool is_nested)
      : program_(program), id_(id), graph_(program.model().graphs[id]), is_nested_(is_nested) {
    for (const Tensor& tensor : graph_.tensors) {
      shapes_.add(tensor.is_constant() ? std::optional(tensor.shape) : std::nullopt);
      values_.add(tensor.constant);
    }
  }

  Forecast outputs_for(const Forecast& inputs) {
    set(graph_.inputs, inputs);
    for (const Stage& stage : program_.stages(id_)) {
      try {
        stage.kind == StageKind::core ? follow(graph_.operations[stage.operation])
                                      : follow(stage.stretch);
      } catch (const Error&) {
        if (is_sure_) throw;
      }
    }
    return get(graph_.outputs);
  }

 private:
  void follow(const Stretch& stretch) {
    std::vector<Argument> inputs;
    for (const TensorId id : stretch.part.outer_inputs) {
      const std::optional<Shape>& shape = shapes_[id];
      if (!shape) return;
      inputs.push_back({*shape, values_[id].data()});
    }
    for (const size_t i : stretch.keyed_inputs) {
      if (!values_[stretch.part.outer_inputs[i]]) return;
    }
    const CompileContext context = program_.context();
    const reference::ConstantEvaluator evaluate(context.memory);
    const Graph exact = stretch.specialize(inputs, context.custom_ops, evaluate).graph;
    for (size_t i = 0; i < exact.outputs.size(); ++i) {
      shapes_[stretch.part.outer_outputs[i]] = exact.tensors[exact.outputs[i]].shape;
      values_[stretch.part.outer_outputs[i]] = exact.tensors[exact.outputs[i]].constant;
    }
  }

  void follow(const Operation& operation) {
    const Forecast inputs = get(operation.inputs);
    if (const auto* loop = operation.as<While>()) {
      if (call(loop->body, inputs) == inputs) set(operation.outputs, inputs);
    } else if (const auto* branches = operation.as<If>()) {
      const Forecast arguments(inputs.begin() + 1, inputs.end());
      const Forecast outputs = call(branches->then_graph, arguments);
      if (call(branches->else_graph, arguments) == outputs) set(operation.outputs, outputs);
    } else if (operation.as<ReadVariable>() != nullptr) {
      // A variable nearly always keeps the shape that the file declares.
      shapes_[operation.outputs[0]] = graph_.tensors[operation.outputs[0]].shape;
      is_sure_ = false;
    }
  }

  // A few nested calls could stand for endlessly many, so they are followed one level deep.
  Forecast call(GraphId callee, const Forecast& arguments) const {
    if (is_nested_) return Forecast(program_.model().graphs[callee].outputs.size());
    return Forecaster(program_, callee, /*is_nested=*/true).outputs_for(arguments);
  }

  Forecast get(const std::vector<TensorId>& ids) const {
    Forecast shapes;
    for (const TensorId id : ids) shapes.push_back(shapes_[id]);
    return shapes;
  }

  void set(const std::vector<TensorId>& ids, const Forecast& shapes) {
    for (size_t i = 0; i < ids.size(); ++i) shapes_[ids[i]] = shapes[i];
  }

  const Program& program_;
  GraphId id_;
  const Graph& graph_;
  bool is_nested_;
  bool is_sure_ = !is_nested_;  // that a run would get here, with these shapes
  IdVector<TensorId, std::optional<Shape>> shapes_;
  IdVector<TensorId, SharedBytes> values_;
};

}  // namespace

Forecast forecast_outputs(const Program& program, GraphId graph, const Forecast& inputs) {
  return Forecaster(program, graph, /*is_nested=*/false).outputs_for(inputs);
}

}  // namespace plait
