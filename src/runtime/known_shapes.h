// The shapes inside a graph as the file has it, for reports. Those that a Model holds are only
// hints, and for ONNX often mere placeholders.
#pragma once

#include "graph/model.h"

namespace plait {

struct ShapedGraph {
  Graph graph;
  IdVector<TensorId, bool> is_unknown;  // only a run can tell its shape
};

// `inputs` has a shape for each of the graph's inputs, or none if they are unknown.
ShapedGraph with_known_shapes(const Model& model, GraphId id, std::span<const Shape> inputs);

}  // namespace plait
