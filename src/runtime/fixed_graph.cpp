#include "runtime/fixed_graph.h"

#include <utility>

#include "backends/reference/reference.h"
#include "graph/stage_kinds.h"
#include "graph/verify.h"
#include "graph/widen.h"
#include "optimize/optimize.h"

namespace plait {
namespace {

void fix_input(Tensor& input, const Shape& shape) {
  check_shape(shape);
  input.shape = shape;
  input.open_shape = false;
  input.open_axes = 0;
  input.fixed_axes = (1 << shape.size()) - 1;
}

// Whether it can be done away with, though it is not arithmetic on shapes.
bool makes_small_constants(const Graph& graph, const Operation& operation) {
  constexpr int64_t kMostElements = 1 << 16;
  const auto is_small = [&](TensorId id) { return graph.tensors[id].elements() <= kMostElements; };
  return !operation.is_opaque() && graph.node(operation).reads_only_constants() &&
         std::ranges::all_of(operation.outputs, is_small);
}

}  // namespace

Graph with_fixed_shapes(Graph graph, std::span<const Shape> inputs,
                        const CustomRegistry& custom_ops) {
  for (size_t i = 0; i < inputs.size(); ++i) fix_input(graph.tensors[graph.inputs[i]], inputs[i]);
  const auto kinds = find_stage_kinds(graph);
  const reference::ConstantEvaluator evaluate;
  IdVector<TensorId, bool> is_unknown(graph.tensors.size());
  const auto is_known = [&](TensorId id) { return id == kAbsent || !is_unknown[id]; };
  Refusals refusals;
  auto operations = std::exchange(graph.operations, {});
  for (const OperationId id : operations.ids()) {
    Operation& operation = operations[id];
    const bool has_shapes = std::ranges::all_of(operation.inputs, is_known);
    if (!has_shapes || operation.is_in_core() || !has_constant_shape_operands(graph, operation)) {
      for (const TensorId output : operation.outputs) is_unknown[output] = true;
      if (!has_shapes && !operation.is_in_core()) continue;
      refusals.add(operation.origins.empty() ? Origin{} : operation.origins[0],
                   operation.is_in_core() ? "it is control flow, or uses a variable"
                                          : "its shape depends on the data");
      continue;
    }
    infer_outputs(graph, operation, custom_ops);
    if (kinds[id] == StageKind::shape_time || makes_small_constants(graph, operation)) {
      make_outputs_constant(graph, operation, evaluate);
    } else {
      graph.operations.add(std::move(operation));
    }
  }
  refusals.throw_if_any("give fixed shapes");
  return remove_dead_code(std::move(graph));
}

// Some rewrites need the lengths that fixing gives, and leave hints where it left exact shapes.
Graph fixed_graph(Graph graph, std::span<const Shape> inputs, const CustomRegistry& custom_ops) {
  graph = remove_dead_code(widen_floats(std::move(graph)));
  graph = with_fixed_shapes(std::move(graph), inputs, custom_ops);
  graph = optimize(std::move(graph), reference::ConstantEvaluator());
  return with_fixed_shapes(std::move(graph), inputs, custom_ops);
}

}  // namespace plait
