#include "runtime/known_shapes.h"

#include "backends/reference/reference.h"
#include "graph/infer.h"
#include "graph/stage_kinds.h"

namespace plait {
namespace {

// A shape that needs more than this stays unknown.
constexpr size_t kMostFoldedBytes = 256 << 20;

// This graph still has its dead code, which no Plan would ever work out.
bool is_cheap_to_fold(const Graph& graph, const Operation& operation) {
  constexpr int64_t kMostElements = 1 << 16;
  const auto is_small = [&](TensorId id) { return graph.tensors[id].elements() <= kMostElements; };
  return (operation.as<ShapeOf>() != nullptr || graph.node(operation).reads_only_constants()) &&
         std::ranges::all_of(operation.outputs, is_small);
}

}  // namespace

ShapedGraph with_known_shapes(const Model& model, GraphId id, std::span<const Shape> inputs) {
  Graph graph = model.graphs[id];
  IdVector<TensorId, bool> is_unknown(graph.tensors.size());
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    if (!inputs.empty()) graph.tensors[graph.inputs[i]].shape = inputs[i];
    is_unknown[graph.inputs[i]] = inputs.empty();
  }
  const auto kinds = find_stage_kinds(graph);
  const reference::ConstantEvaluator evaluate{MemoryBudget(kMostFoldedBytes)};
  const auto infer = [&](const Operation& operation, StageKind kind) {
    const auto is_known = [&](TensorId input) { return input == kAbsent || !is_unknown[input]; };
    if (kind == StageKind::core || !std::ranges::all_of(operation.inputs, is_known) ||
        !has_constant_shape_operands(graph, operation)) {
      return false;
    }
    try {
      infer_outputs(graph, operation, model.custom_ops);
      if (kind == StageKind::shape_time && is_cheap_to_fold(graph, operation)) {
        make_outputs_constant(graph, operation, evaluate);
      }
    } catch (const Error&) {
      return false;  // open dimensions need not suit it at their declared length
    }
    return true;
  };
  for (const OperationId each : graph.operations.ids()) {
    const bool follows = infer(graph.operations[each], kinds[each]);
    for (const TensorId output : graph.operations[each].outputs) is_unknown[output] = !follows;
  }
  return {std::move(graph), std::move(is_unknown)};
}

}  // namespace plait
