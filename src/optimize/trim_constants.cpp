// Exporters write a number as [1, 1, 1] and a bias as [1, 1, channels]. Such a constant could raise
// the rank of a result, so the rewrites that look for scalars and vectors have to pass it by.

#include "optimize/optimize.h"
#include "optimize/symbolic_shapes.h"

namespace plait {
namespace {

bool has_leading_one(const Tensor& tensor) {
  return tensor.is_constant() && !tensor.is_quantized() && tensor.rank() > 0 &&
         tensor.shape[0] == 1;
}

// Which input of a Binary or a Compare is such a constant.
std::optional<size_t> padded_operand(const Graph& graph, const Operation& operation) {
  if (!operation.is_one_of<Binary, Compare>()) return std::nullopt;
  for (const size_t side : {1, 0}) {
    if (has_leading_one(graph.tensors[operation.inputs[side]])) return side;
  }
  return std::nullopt;
}

}  // namespace

Graph trim_constants(Graph graph) {
  const auto has_work = [&](const Operation& each) {
    return padded_operand(graph, each).has_value();
  };
  if (std::ranges::none_of(graph.operations, has_work)) return graph;
  // The analysis marks the axes that must not be empty, on which no rank depends.
  Graph analyzed = graph;
  SymbolicShapes known(analyzed);
  for (const OperationId id : analyzed.operations.ids()) {
    const Operation& operation = analyzed.operations[id];
    known.follow(operation);
    const std::optional<size_t> side = padded_operand(analyzed, operation);
    if (!side) continue;
    Tensor trimmed = graph.tensors[operation.inputs[*side]];
    const std::optional<Lengths> other = known.shape(operation.inputs[1 - *side]);
    if (!other || other->size() < trimmed.rank()) continue;
    while (has_leading_one(trimmed))
      trimmed.shape = {trimmed.shape.begin() + 1, trimmed.shape.end()};
    graph.operations[id].inputs[*side] = graph.tensors.add(std::move(trimmed));
  }
  return graph;
}

}  // namespace plait
