// A model at fixed shapes, which is the form that a file is written from.
#pragma once

#include "graph/model.h"

namespace plait {

// The model with every graph as `fixed_graph` gives it, so all shapes are exact. `inputs` are the
// shapes for the main graph. If there are none, and in any other signature, each input keeps the
// shape that it has: an open batch becomes 1, and any other open dimension is an error.
Model fixed_model(Model model, std::span<const Shape> inputs = {});

}  // namespace plait
