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

void match_edges(Graph& graph, Ports& ports) {
  expect(graph.inputs.size() == ports.input_count() && graph.outputs.size() == ports.output_count(),
         "it has other inputs or outputs");
  const auto needs_floats = [](const Tensor& own, const Tensor& wanted) {
    const bool converts = wanted.dtype == DType::f32 && own.is_quantized();
    expect(converts || own.dtype == wanted.dtype, "'{}' is {}; expected {}", own.name, own, wanted);
    return converts;
  };
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    if (needs_floats(graph.tensors[graph.inputs[i]], ports.input(i).tensor)) take_floats(graph, i);
  }
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    if (needs_floats(graph.tensors[graph.outputs[i]], ports.output(i).tensor))
      give_floats(graph, i);
  }
}

}  // namespace plait::nnfw
