// Exporters spell every reshape with a dozen operations on the shape of the tensor at hand. Most of
// them give a constant, or a length that an earlier tensor has too. Leaving them would make every
// Plan slower to make, and would keep alive the tensors that other rewrites do away with.

#include "graph/uses.h"
#include "optimize/list_maker.h"
#include "optimize/optimize.h"

namespace plait {
namespace {

class ShapeSimplifier {
 public:
  ShapeSimplifier(Graph& graph, Evaluator evaluate)
      : graph_(graph), evaluate_(evaluate), uses_(graph) {}

  // What computed a list in the old way is left behind as dead code.
  void rewrite(Operation operation) {
    if (fold(operation)) return;
    known_.follow(operation);
    if (operation.as<ShapeOf>() != nullptr) note_measured(operation.inputs[0]);
    const std::optional<Lengths> result =
        operation.outputs.size() == 1 ? lengths_in(operation.outputs[0]) : std::nullopt;
    if (result && are_numbers(*result)) {
      Tensor& output = graph_.tensors[operation.outputs[0]];
      const Tensor& numbers = graph_.tensors[simplest(operation.outputs[0])];
      output.shape = numbers.shape;
      output.constant = numbers.constant;
      return;
    }
    if (!result) {
      if (!operation.origins.empty()) builder_.set_origin(operation.origins[0]);
      for (TensorId& input : operation.inputs) input = simplest(input);
    }
    graph_.operations.add(std::move(operation));
  }

 private:
  std::optional<Lengths> lengths_in(TensorId id) const {
    const std::optional<ShortList> list = known_.list(id);
    return list ? list->lengths() : std::nullopt;
  }

  void note_measured(TensorId id) {
    const size_t rank = known_.shape(id).value_or(Lengths(kMaxRank)).size();
    for (size_t axis = 0; axis < rank; ++axis) {
      const Length length = known_.length(id, axis);
      if (length.factor != 1 || length.unknowns.size() != 1) continue;
      measured_at_.emplace(length.unknowns[0], Length::Unknown(id, axis));
    }
  }

  // An unknown is measured on the first tensor that has it. But a tensor with one reader may yet be
  // fused away, so then the unknown is measured where the model first does so.
  TensorId simplest(TensorId id) {
    std::optional<Lengths> lengths = lengths_in(id);
    if (!lengths || graph_.tensors[id].is_constant()) return id;
    for (Length& length : *lengths) {
      for (Length::Unknown& unknown : length.unknowns) {
        if (!uses_.producer(unknown.first) || !uses_.sole_reader(unknown.first)) continue;
        const auto measured = measured_at_.find(unknown);
        if (measured == measured_at_.end()) return id;
        unknown = measured->second;
      }
    }
    return maker_.make(*lengths, graph_.tensors[id].dtype, known_.shape(id) == Lengths{}).id();
  }

  // Arithmetic on a few numbers, such as the root of a head's depth, feeds the analysis in turn.
  bool fold(const Operation& operation) try {
    const auto is_few = [&](TensorId id) {
      return id == kAbsent || graph_.tensors[id].elements() <= kMaxRank;
    };
    if (operation.is_opaque() || !graph_.node(operation).reads_only_constants()) return false;
    infer_outputs(graph_, operation);
    if (!std::ranges::all_of(operation.outputs, is_few)) return false;
    make_outputs_constant(graph_, operation, evaluate_);
    return true;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::out_of_memory) throw;
    return false;  // it may lie in a branch that is never taken
  }

  Graph& graph_;
  Evaluator evaluate_;
  Uses uses_;  // as the model came
  std::map<Length::Unknown, Length::Unknown> measured_at_;
  GraphBuilder builder_{graph_};
  SymbolicShapes known_{graph_};
  ListMaker maker_{builder_};
};

}  // namespace

Graph simplify_shapes(Graph graph, Evaluator evaluate) {
  if (std::ranges::none_of(graph.operations, &Operation::is_one_of<ShapeOf>)) return graph;
  ShapeSimplifier simplifier(graph, evaluate);
  for (Operation& operation : std::exchange(graph.operations, {})) {
    simplifier.rewrite(std::move(operation));
  }
  return graph;
}

}  // namespace plait
