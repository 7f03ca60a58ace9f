// A model at fixed shapes, which is the form that a file is written from.
#pragma once

#include "graph/model.h"

namespace plait {

// The model with its floats widened and rewritten as for a run, and with every shape exact.
// `inputs` are the shapes for the main graph. If there are none, and in any other signature, each
// input keeps the shape that it has: an open batch becomes 1, and any other open dimension is an
// error.
//
// Control flow and variables stay if their shapes never change. A graph is copied for each
// set of shapes that it is called with. See settled.h for what is replaced instead.
Model fixed_model(Model model, std::span<const Shape> inputs = {});

// The graphs that a caller can run: the main one, and then those of the signatures.
std::vector<GraphId> entry_graphs(const Model& model);

// Whether the length 1 merely stands in for that of an open axis. A TFLite file may suggest others.
inline bool is_placeholder(const Tensor& input, size_t axis) {
  return axis < input.rank() && (input.open_axes >> axis & 1) != 0 && input.shape[axis] == 1;
}

}  // namespace plait
