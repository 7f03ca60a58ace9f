#include "float_edges.h"

#include "graph/builder.h"

namespace plait::nnfw {

void take_floats(Graph& graph, size_t input) {
  const TensorId inner = graph.inputs[input];
  GraphBuilder builder(graph);
  const TensorId outer = graph.inputs[input] = builder.reencoded(inner, {.dtype = DType::f32});
  graph.tensors[outer].open_shape = std::exchange(graph.tensors[inner].open_shape, false);
  builder.add(Convert{}, {outer}, {inner});
  std::rotate(graph.operations.begin(), graph.operations.end() - 1, graph.operations.end());
}

void give_floats(Graph& graph, size_t output) {
  graph.outputs[output] =
      GraphBuilder(graph).converted(graph.outputs[output], {.dtype = DType::f32});
}

}  // namespace plait::nnfw
