#include "import/nnpackage/connect.h"

#include "graph/builder.h"
#include "graph/verify.h"

namespace plait::nnpackage {
namespace {

// Where one model's things start among those of all.
struct Offsets {
  size_t graph;
  int operators;
  int32_t variable;

  GraphId moved(GraphId id) const {
    expect_supported(id != GraphId::main, "a model calls its own main graph");
    return GraphId(graph + index_of(id));
  }
};

// A handle may arrive as data, so it is moved where it is used. Constant ones fold away.
void move_handle(Operation& operation, int32_t offset, GraphBuilder& builder) {
  const TensorId handle = operation.inputs[0];
  operation.inputs[0] = builder.reencoded(handle, builder.graph().tensors[handle]);
  if (!operation.origins.empty()) builder.set_origin(operation.origins.front());
  builder.add(Binary{}, {handle, builder.integers(std::array{offset})}, {operation.inputs[0]});
}

void renumber(Graph& graph, const Offsets& offsets) {
  GraphBuilder builder(graph);
  for (GraphId& initializer : graph.initializers) initializer = offsets.moved(initializer);
  for (Operation& operation : std::exchange(graph.operations, {})) {
    for (Origin& origin : operation.origins) origin.index += offsets.operators;
    if (auto* branch = operation.as<If>()) {
      *branch = {offsets.moved(branch->then_graph), offsets.moved(branch->else_graph)};
    } else if (auto* loop = operation.as<While>()) {
      *loop = {offsets.moved(loop->condition), offsets.moved(loop->body), loop->stacks,
               loop->heaps};
    } else if (auto* scan = operation.as<Scan>()) {
      scan->body = offsets.moved(scan->body);
    } else if (operation.is_in_core() && offsets.variable > 0) {
      move_handle(operation, offsets.variable, builder);
    }
    graph.operations.add(std::move(operation));
  }
}

// Moves all of `part` into `whole` but its main graph, which is returned.
Graph absorb(Model part, Model& whole) {
  const Offsets offsets{whole.graphs.size() - 1, static_cast<int>(whole.operators.size()),
                        static_cast<int32_t>(whole.variables.size())};
  for (const GraphId id : part.graphs.ids()) {
    renumber(part.graphs[id], offsets);
    if (id != GraphId::main) whole.graphs.add(std::move(part.graphs[id]));
  }
  for (Origin& origin : part.operators) {
    origin.index += offsets.operators;
    whole.operators.push_back(std::move(origin));
  }
  whole.variables.insert(whole.variables.end(), part.variables.begin(), part.variables.end());
  whole.file_bytes += part.file_bytes;
  return std::move(part.main());
}

// Builds one graph from several, adding each when something first needs one of its outputs.
class Splicer {
 public:
  Splicer(std::vector<Graph> graphs, Graph& whole) : whole_(whole), builder_(whole) {
    for (Graph& graph : graphs) {
      const size_t inputs = graph.inputs.size();
      parts_.push_back({std::move(graph), std::vector<Feed>(inputs)});
    }
  }

  void splice(const Manifest& manifest) {
    for (const Port& port : manifest.inputs) {
      Feed& feed = unfed(port);
      feed = whole_.inputs.emplace_back(whole_.tensors.add(input_at(port)));
    }
    for (const auto& [from, to] : manifest.connections) unfed(to) = from;
    for (size_t model = 0; model < parts_.size(); ++model) add_part(model);
    for (const Port& port : manifest.outputs) whole_.outputs.push_back(output_at(port));
    expect(!whole_.outputs.empty(), "'pkg-outputs' is missing or empty");
  }

 private:
  // An input of the package, or the output of a model.
  using Feed = std::variant<std::monostate, TensorId, Port>;

  struct Part {
    Graph graph;
    std::vector<Feed> feeds;  // one for each input
    bool is_started = false;
    std::optional<std::vector<TensorId>> outputs;  // in the whole
  };

  Part& part_at(const Port& port) {
    expect(port.model < parts_.size(), "'{}' names model {}, but there are {}", port, port.model,
           parts_.size());
    return parts_[port.model];
  }

  Feed& unfed(const Port& port) {
    std::vector<Feed>& feeds = part_at(port).feeds;
    expect(port.index < feeds.size(), "'{}' names input {}, but its model has {}", port, port.index,
           feeds.size());
    expect(std::holds_alternative<std::monostate>(feeds[port.index]), "the input '{}' is fed twice",
           port);
    return feeds[port.index];
  }

  const Tensor& input_at(const Port& port) const {
    const Graph& graph = parts_[port.model].graph;
    return graph.tensors[graph.inputs[port.index]];
  }

  TensorId output_at(const Port& port) {
    const size_t count = part_at(port).graph.outputs.size();
    expect(port.index < count, "'{}' names output {}, but its model has {}", port, port.index,
           count);
    return add_part(port.model)[port.index];
  }

  TensorId value_for(const Port& input) {
    const Feed& feed = parts_[input.model].feeds[input.index];
    if (const auto* given = std::get_if<TensorId>(&feed)) return *given;
    const auto* from = std::get_if<Port>(&feed);
    expect(from != nullptr, "the input '{}' is in neither 'pkg-inputs' nor 'model-connect'", input);
    const TensorId value = output_at(*from);
    return with_context([&] { return format("cannot connect '{}' to '{}'", *from, input); },
                        [&] { return fitted(value, input_at(input)); });
  }

  // Real numbers may change their encoding on the way, and the same elements their shape.
  TensorId fitted(TensorId id, const Tensor& wanted) {
    const Tensor& given = whole_.tensors[id];
    const bool is_convertible = is_numeric(given, kAnyReal) && is_numeric(wanted, kAnyReal);
    const bool keeps_shape = wanted.open_shape || given.shape == wanted.shape;
    const auto is_open = [&](TensorId input) { return whole_.tensors[input].open_shape; };
    expect((same_encoding(given, wanted) || is_convertible) &&
               (keeps_shape || given.elements() == wanted.elements() ||
                std::ranges::any_of(whole_.inputs, is_open)),
           "the output is {}, but the input is {}{}", given, wanted,
           given.is_quantized() != wanted.is_quantized() ? ", and only one is quantized" : "");
    id = builder_.converted(id, wanted);
    if (keeps_shape) return id;
    const TensorId shape =
        builder_.integers(std::vector<int32_t>(wanted.shape.begin(), wanted.shape.end()));
    const TensorId reshaped = whole_.tensors.add(wanted);
    builder_.add(Reshape{}, {id, shape}, {reshaped});
    return reshaped;
  }

  // Returns its outputs.
  const std::vector<TensorId>& add_part(size_t model) {
    Part& part = parts_[model];
    if (part.outputs) return *part.outputs;
    expect(!std::exchange(part.is_started, true), "model {} is connected in a cycle", model);

    const Graph& graph = part.graph;
    IdVector<TensorId, TensorId> ids(graph.tensors.size(), kAbsent);
    for (size_t i = 0; i < graph.inputs.size(); ++i) ids[graph.inputs[i]] = value_for({model, i});
    const auto moved = [&](std::vector<TensorId> operands) {
      for (TensorId& id : operands) {
        if (id == kAbsent) continue;
        if (ids[id] == kAbsent) ids[id] = whole_.tensors.add(graph.tensors[id]);
        id = ids[id];
      }
      return operands;
    };
    for (const auto& [attributes, inputs, outputs, origins] : graph.operations) {
      whole_.operations.add({attributes, moved(inputs), moved(outputs), origins});
    }
    for (const GraphId initializer : graph.initializers) whole_.initializers.push_back(initializer);
    return part.outputs.emplace(moved(graph.outputs));
  }

  Graph& whole_;
  GraphBuilder builder_;
  std::vector<Part> parts_;
};

}  // namespace

Model connect_models(std::vector<Model> models, const Manifest& manifest) {
  Model whole;
  std::vector<Graph> mains;
  mains.reserve(models.size());
  for (Model& model : models) mains.push_back(absorb(std::move(model), whole));
  Splicer(std::move(mains), whole.main()).splice(manifest);
  return verified(std::move(whole));
}

}  // namespace plait::nnpackage
