#include "export/inlining.h"

#include "graph/widen.h"

namespace plait {
namespace {

// Appends the callee's operations, which read `arguments` and write the outputs of `call`.
void splice(Graph& graph, const Graph& callee, std::span<const TensorId> arguments,
            const Operation& call) {
  IdVector<TensorId, TensorId> ids;
  for (const Tensor& tensor : callee.tensors) ids.add(graph.tensors.add(tensor));
  for (size_t i = 0; i < arguments.size(); ++i) ids[callee.inputs[i]] = arguments[i];
  for (Operation operation : callee.operations) {
    for (auto* operands : {&operation.inputs, &operation.outputs}) {
      for (TensorId& id : *operands) id = id == kAbsent ? id : ids[id];
    }
    graph.operations.add(std::move(operation));
  }
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    graph.operations.add(
        {Reshape{Reshape::Kind::same}, {ids[callee.outputs[i]]}, {call.outputs[i]}, call.origins});
  }
}

}  // namespace

bool inline_settled_branches(Graph& graph, const IdVector<GraphId, Graph>& callees) {
  bool has_inlined = false;
  for (Operation& operation : std::exchange(graph.operations, {})) {
    const auto* branch = operation.as<If>();
    const Node node = graph.node(operation);
    if (branch == nullptr || !node.is_known(0) || node.input().elements() != 1) {
      graph.operations.add(std::move(operation));
      continue;
    }
    const bool holds = element_as<bool>(DType::boolean, node.input().constant.data(), 0);
    splice(graph, widen_floats(callees[holds ? branch->then_graph : branch->else_graph]),
           std::span(operation.inputs).subspan(1), operation);
    has_inlined = true;
  }
  return has_inlined;
}

}  // namespace plait
