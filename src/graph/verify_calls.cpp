// The verifier's checks between graphs: arguments match, and no graph calls itself.

#include "graph/limits.h"
#include "graph/verify.h"

namespace plait {
namespace {

// Running recurses once for each level.
constexpr int kMaxNesting = 64;

using Types = std::vector<DType>;

Types types_of(const Graph& graph, std::span<const TensorId> ids) {
  Types types;
  for (const TensorId id : ids) types.push_back(graph.tensors[id].dtype);
  return types;
}

class CallChecker {
 public:
  explicit CallChecker(const Model& model) : model_(model), heights_(model.graphs.size()) {}

  // Returns how many levels a run of the graph goes down, its own included.
  int check(GraphId id, int depth) {
    expect(model_.graphs.contains(id), "there is no subgraph {}", index_of(id));
    expect(heights_[id] != kBeingChecked, "a subgraph calls itself");
    expect_supported(depth + std::max(heights_[id] - 1, 0) <= kMaxNesting,
                     "subgraphs nest over {} deep, which is the limit; flatten the model",
                     kMaxNesting);
    if (heights_[id] == 0) {
      heights_[id] = kBeingChecked;
      heights_[id] = 1 + check_callees(model_.graphs[id], depth + 1);
    }
    return heights_[id];
  }

 private:
  static constexpr int kBeingChecked = -1;

  int check_callees(const Graph& graph, int depth) {
    int height = 0;
    for (const GraphId initializer : graph.initializers) {
      height = std::max(height, check_call(initializer, {}, {}, depth));
    }
    for (const Operation& operation : graph.operations) {
      height =
          std::max(height, with_context([&] { return to_string(operation); },
                                        [&] { return check_operation(graph, operation, depth); }));
    }
    return height;
  }

  int check_operation(const Graph& graph, const Operation& operation, int depth) {
    if (const auto* branch = operation.as<If>()) {
      const Types arguments = types_of(graph, std::span(operation.inputs).subspan(1));
      const Types results = types_of(graph, operation.outputs);
      return std::max(check_call(branch->then_graph, arguments, results, depth),
                      check_call(branch->else_graph, arguments, results, depth));
    }
    if (const auto* loop = operation.as<While>()) {
      const Types carried =
          types_of(graph, std::span(operation.inputs).first(loop->carried(graph.node(operation))));
      return std::max(check_call(loop->condition, carried, {DType::boolean}, depth),
                      check_call(loop->body, carried, types_of(graph, operation.outputs), depth));
    }
    if (const auto* scan = operation.as<Scan>()) {
      const auto arguments =
          std::span(operation.inputs).first(operation.inputs.size() - scan->stacks);
      return check_call(scan->body, types_of(graph, arguments), types_of(graph, operation.outputs),
                        depth);
    }
    return 0;
  }

  int check_call(GraphId id, const Types& arguments, const Types& results, int depth) {
    const int height = check(id, depth);
    const Types takes = types_of(model_.graphs[id], model_.graphs[id].inputs);
    const Types gives = types_of(model_.graphs[id], model_.graphs[id].outputs);
    expect(takes == arguments && gives == results,
           "its subgraph takes ({}) and gives ({}); expected ({}) and ({})", join(takes),
           join(gives), join(arguments), join(results));
    return height;
  }

  const Model& model_;
  IdVector<GraphId, int> heights_;  // 0 until checked
};

}  // namespace

Model verified(Model model) {
  size_t operations = 0;
  for (const Graph& graph : model.graphs) operations += graph.operations.size();
  check_operation_count(operations);
  for (Graph& graph : model.graphs) graph = verified(std::move(graph));
  CallChecker calls(model);
  for (const GraphId id : model.graphs.ids()) calls.check(id, 0);
  return model;
}

}  // namespace plait
