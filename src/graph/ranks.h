// What can be said of an operation's output when its input shapes are not all known: mostly the
// rank, and for the lists of shape arithmetic the length, from which a Reshape has its rank.
#pragma once

#include "graph/builder.h"

namespace plait {

struct Outline {
  std::optional<Shape> shape;  // all ones, unless it is exact
  bool is_exact = false;
};

// The operation is validated.
Outline outline_of(const Graph& graph, const IdVector<TensorId, Knowledge>& knowledge,
                   const Operation& operation, size_t output);

}  // namespace plait
