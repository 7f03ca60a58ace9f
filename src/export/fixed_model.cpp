#include "export/fixed_model.h"

#include "backends/reference/reference.h"
#include "base/text.h"
#include "export/lower/lower.h"
#include "export/settled.h"
#include "graph/widen.h"
#include "optimize/optimize.h"
#include "runtime/fixed_graph.h"

namespace plait {
namespace {

using Shapes = std::vector<Shape>;

Shapes shapes_in(const Graph& graph, std::span<const TensorId> ids) {
  Shapes shapes;
  for (const TensorId id : ids) shapes.push_back(graph.tensors[id].shape);
  return shapes;
}

// A lone axis is no batch. Beyond the main graph, a scalar counts as open even if it is not.
bool needs_shape(const Tensor& input, GraphId graph) {
  if (input.rank() == 0) return input.open_shape && graph == GraphId::main;
  for (size_t axis = input.rank() == 1 ? 0 : 1; axis < input.rank(); ++axis) {
    if (is_placeholder(input, axis)) return true;
  }
  return false;
}

Shapes declared_shapes(const Graph& graph, GraphId entry) {
  std::vector<std::string> open;
  for (const TensorId id : graph.inputs) {
    const Tensor& input = graph.tensors[id];
    if (!needs_shape(input, entry)) continue;
    open.push_back(format("'{}' [{}]", input.name,
                          input.rank() == 0 ? "of any rank" : join(dimensions_of(input))));
  }
  if (!open.empty()) {
    fail(ErrorCode::invalid_argument,
         "the file needs fixed shapes, but the model leaves open {}; choose them with --shape (in "
         "Python, shapes)",
         join(open));
  }
  return shapes_in(graph, graph.inputs);
}

// The rewrites would make such weights int8 with a zero point, which LiteRT's kernels do not take.
bool has_uint8_products(const Graph& graph) {
  return std::ranges::any_of(graph.operations, [&](const Operation& operation) {
    return operation.has_weights() && graph.node(operation).input(1).dtype == DType::u8;
  });
}

class ModelFixer {
 public:
  explicit ModelFixer(Model model) : model_(std::move(model)) {
    sources_ = std::exchange(model_.graphs, {});
    for (const Tensor& variable : model_.variables) {
      has_shape_.push_back(variable.is_constant() || variable.starts_as_zeros);
    }
  }

  Model fixed(std::span<const Shape> main_inputs) && {
    const std::vector<GraphId> entries = entry_graphs(model_);
    for (const GraphId entry : entries) shared_[entry] = model_.graphs.add({});
    for (const GraphId entry : entries) {
      const bool is_given = entry == GraphId::main && !main_inputs.empty();
      Graph graph = fixed(entry, is_given ? main_inputs : declared_shapes(sources_[entry], entry));
      model_.graphs[shared_[entry]] = std::move(graph);
    }
    for (Signature& signature : model_.signatures) signature.graph = shared_[signature.graph];
    return std::move(model_);
  }

 private:
  // A graph of the source, the shapes that it is called with, and its fixed form.
  struct Call {
    GraphId source;
    Shapes inputs;
    GraphId fixed;
  };

  // Some rewrites need the lengths that fixing gives, and leave hints where it left exact shapes.
  // Calls are followed in both passes, but lead to their new graphs only after the second.
  Graph fixed(GraphId source, std::span<const Shape> inputs) {
    // Weights are absorbed first, or the small ones would be widened as constants.
    Graph graph = remove_dead_code(absorb_stored_weights(widen_floats(sources_[source])));
    for (GraphId& initializer : graph.initializers) initializer = fixed_initializer(initializer);
    graph = with_shapes(std::move(graph), inputs);
    const reference::ConstantEvaluator evaluate;
    graph = model_.format != "ONNX" && has_uint8_products(graph)
                ? fold_constants(std::move(graph), evaluate)
                : optimize(std::move(graph), evaluate);
    graph = with_shapes(std::move(graph), inputs);
    for (Operation& operation : graph.operations) redirect(graph, operation);
    return graph;
  }

  Graph with_shapes(Graph graph, std::span<const Shape> inputs) {
    std::set<TensorId> settled;
    const auto shape_opaque = [&](Graph& partial, const Operation& operation) {
      if (!is_settled(partial, operation)) return shape_outputs(partial, operation);
      settled.insert(operation.outputs[0]);
      fail(ErrorCode::unsupported, "what follows it waits until it has been replaced");
    };
    for (;;) {
      Refusals refusals;
      settled.clear();
      graph = with_fixed_shapes(std::move(graph), inputs, shape_opaque, refusals);
      if (refusals.empty()) return graph;
      if (settled.empty()) {
        writer::add_missing_operators(graph, refusals);
        refusals.throw_if_any("write");
      }
      graph = without_settled(std::move(graph), settled, sources_);
    }
  }

  GraphId fixed_initializer(GraphId source) {
    if (!shared_.contains(source)) {
      const GraphId id = model_.graphs.add(fixed(source, {}));
      shared_[source] = id;
    }
    return shared_[source];
  }

  GraphId callee(GraphId source, const Shapes& inputs) {
    for (const Call& call : calls_) {
      if (call.source == source && call.inputs == inputs) return call.fixed;
    }
    try {
      calls_.push_back({source, inputs, model_.graphs.add(fixed(source, inputs))});
    } catch (const Error& error) {  // whose list must become one line of the caller's
      const std::vector<std::string_view> lines = split(error.what(), "\n");
      if (lines.size() == 1) throw;
      fail(error.code(), "within it:{}", join(std::span(lines).subspan(1), ";"));
    }
    return calls_.back().fixed;
  }

  Shapes results_of(GraphId source, const Shapes& inputs) {
    const GraphId id = callee(source, inputs);
    return shapes_in(model_.graphs[id], model_.graphs[id].outputs);
  }

  void redirect(const Graph& graph, Operation& operation) {
    if (auto* branch = operation.as<If>()) {
      const Shapes inputs = shapes_in(graph, std::span(operation.inputs).subspan(1));
      *branch = {callee(branch->then_graph, inputs), callee(branch->else_graph, inputs)};
    } else if (auto* loop = operation.as<While>()) {
      const Shapes inputs = shapes_in(graph, operation.inputs);
      *loop = {callee(loop->condition, inputs), callee(loop->body, inputs)};
    }
  }

  void shape_outputs(Graph& graph, const Operation& operation) {
    Shapes outputs;
    if (const auto* branch = operation.as<If>()) {
      const Shapes inputs = shapes_in(graph, std::span(operation.inputs).subspan(1));
      outputs = results_of(branch->then_graph, inputs);
      expect_supported(outputs == results_of(branch->else_graph, inputs),
                       "its branches give different shapes");
    } else if (const auto* loop = operation.as<While>()) {
      expect_supported(loop->stacks == 0,
                       "it collects results, so their shape depends on the data");
      outputs = shapes_in(graph, operation.inputs);
      expect_supported(outputs == results_of(loop->body, outputs),
                       "its values change their shapes from turn to turn");
    } else if (operation.is_one_of<ReadVariable, AssignVariable>()) {
      outputs = {variable_shape(graph.node(operation))};
    } else if (const auto* custom = operation.as<Custom>();
               custom == nullptr || model_.custom_ops.contains(custom->name)) {
      expect_supported(!operation.is_in_core(), "it has too many turns to be unrolled");
      expect_supported(has_constant_shape_operands(graph, operation),
                       "its shape depends on the data");
      return infer_outputs(graph, operation, model_.custom_ops);
    } else {
      outputs = shapes_in(graph, operation.outputs);  // without its kernel, as the file declares
    }
    for (size_t i = 0; i < operation.outputs.size(); ++i) {
      graph.tensors[operation.outputs[i]].shape = outputs[i];
    }
  }

  // One that starts without a value gets the shape of the first that it is assigned.
  Shape variable_shape(const Node& access) {
    expect_supported(access.is_known(0), "its variable is passed in from another graph");
    const auto index = static_cast<size_t>(access.integer(0));
    expect(index < has_shape_.size(), "there is no variable {}", index);
    Shape& shape = model_.variables[index].shape;
    if (access.has_input(1) && !has_shape_[index]) {
      shape = access.input(1).shape;
      has_shape_[index] = true;
    }
    expect_supported(has_shape_[index], "it reads a variable that nothing has assigned");
    expect_supported(!access.has_input(1) || access.input(1).shape == shape,
                     "its variable changes its shape");
    return shape;
  }

  Model model_;
  IdVector<GraphId, Graph> sources_;
  std::map<GraphId, GraphId> shared_;  // the fixed forms of entries and initializers
  std::vector<Call> calls_;
  std::vector<bool> has_shape_;  // for each variable
};

}  // namespace

std::vector<GraphId> entry_graphs(const Model& model) {
  std::vector<GraphId> entries{GraphId::main};
  for (const Signature& signature : model.signatures) {
    if (std::ranges::count(entries, signature.graph) == 0) entries.push_back(signature.graph);
  }
  return entries;
}

Model fixed_model(Model model, std::span<const Shape> inputs) {
  return ModelFixer(std::move(model)).fixed(inputs);
}

}  // namespace plait
