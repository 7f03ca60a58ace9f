// Which of a model's constants are weights, and how a user chooses among them.
#pragma once

#include <span>

#include "graph/model.h"

namespace plait {

struct Weight {
  std::string name;
  StoredFloats stored;
  int layer;  // the index of the file's operator that it belongs to
};

using Weights = std::vector<Weight>;

// In the order of their first use, and so a layer's filter comes before its bias.
Weights weights_of(const Model& model);

// Those of the last `count` layers that have any.
Weights last_layers(const Weights& all, size_t count);
// A name is a weight's, maybe with the wildcards of a shell. Or else it is how a weight's name
// begins, up to a '.' or a '/', and stands for that weight's whole layer. Throws for one that
// matches nothing.
Weights named_layers(const Weights& all, std::span<const std::string> names);

}  // namespace plait
