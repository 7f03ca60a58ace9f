#include "export/fixed_model.h"

#include "runtime/fixed_graph.h"

namespace plait {

Model fixed_model(Model model, std::span<const Shape> inputs) {
  for (const GraphId id : model.graphs.ids()) {
    Graph& graph = model.graphs[id];
    std::vector<Shape> shapes;
    for (const TensorId input : graph.inputs) shapes.push_back(graph.tensors[input].shape);
    const bool is_given = id == GraphId::main && !inputs.empty();
    graph = fixed_graph(std::move(graph), is_given ? inputs : shapes, model.custom_ops);
  }
  return model;
}

}  // namespace plait
