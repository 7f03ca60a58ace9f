#include "graph/uses.h"
#include "optimize/optimize.h"

namespace plait {
namespace {

// Makes a float32 operand the tensor that an `Op` makes it from, if `is_readable` says so of that.
template <class Op>
void absorb(const Graph& graph, const Uses& uses, TensorId& operand,
            FunctionRef<bool(const Tensor&)> is_readable) {
  if (graph.tensors[operand].dtype != DType::f32) return;
  const auto producer = uses.producer(operand);
  if (!producer || !graph.operations[*producer].is_one_of<Op>()) return;
  const TensorId stored = graph.operations[*producer].inputs[0];
  if (is_readable(graph.tensors[stored])) operand = stored;
}

}  // namespace

Graph absorb_stored_weights(Graph graph) {
  const Uses uses(graph);
  for (Operation& operation : graph.operations) {
    if (const auto* gather = operation.as<Gather>()) {
      absorb<Decode>(graph, uses, operation.inputs[0],
                     [&](const Tensor& /*table*/) { return gather->takes_rows(); });
    } else if (operation.has_weights()) {
      absorb<Convert>(graph, uses, operation.inputs[1],
                      [](const Tensor& stored) { return is_16_bit_float(stored.dtype); });
    }
  }
  return graph;
}

}  // namespace plait
