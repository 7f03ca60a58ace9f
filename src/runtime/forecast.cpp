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
      follow_loop(operation, loop->body, {inputs.begin(), inputs.end() - loop->stacks},
                  loop->carried(graph_.node(operation)));
    } else if (const auto* scan = operation.as<Scan>()) {
      follow_scan(operation, *scan, {inputs.begin(), inputs.end() - scan->stacks});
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

  // Carried values that keep their shapes through one turn keep them through all. A stack's shape
  // follows if the number of turns is known too.
  void follow_loop(const Operation& operation, GraphId body, const Forecast& arguments,
                   size_t carried, int64_t turns = 0) {
    const Forecast results = call(body, arguments);
    if (!std::equal(results.begin(), results.begin() + carried, arguments.begin())) return;
    for (size_t i = 0; i < carried; ++i) shapes_[operation.outputs[i]] = results[i];
    for (size_t i = carried; i < results.size() && turns > 0; ++i) {
      const std::optional<Shape>& item = results[i];
      if (!item) continue;
      Shape stack{turns};
      for (const int64_t length : *item) stack.push_back(length);
      shapes_[operation.outputs[i]] = stack;
    }
  }

  void follow_scan(const Operation& operation, const Scan& scan, Forecast arguments) {
    int64_t turns = 0;
    for (std::optional<Shape>& sequence : std::span(arguments).last(scan.sequences)) {
      if (!sequence || sequence->empty()) return;
      turns = (*sequence)[0];
      sequence = Shape(sequence->begin() + 1, sequence->end());
    }
    follow_loop(operation, scan.body, arguments, scan.carried(graph_.node(operation)), turns);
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
