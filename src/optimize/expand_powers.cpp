#include "graph/builder.h"
#include "optimize/formulas.h"
#include "optimize/optimize.h"

namespace plait {

Graph expand_powers(Graph graph) {
  GraphBuilder builder(graph);
  for (Operation& operation : std::exchange(graph.operations, {})) {
    const bool is_power = is_plain<Binary>(operation, Binary::Kind::power);
    const float exponent = is_power ? scalar_in(graph.node(operation).input(1)).value_or(0) : 0;
    if (exponent == 2.0F) {
      operation.attributes = Unary{Unary::Kind::square};
      operation.inputs.pop_back();
    } else if (exponent == 3.0F) {
      const TensorId x = operation.inputs[0];
      const TensorId square = builder.reencoded(x, graph.tensors[x]);
      graph.operations.add({Unary{Unary::Kind::square}, {x}, {square}, operation.origins});
      operation.attributes = Binary{Binary::Kind::multiply};
      operation.inputs[1] = square;
    }
    graph.operations.add(std::move(operation));
  }
  return graph;
}

}  // namespace plait
