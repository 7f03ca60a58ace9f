// Which of a model's constants are weights, and how a user chooses among them.
#pragma once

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

// The weights that several operators read, though they were most likely never one: converters store
// equal constants once, and each of these is one number throughout, as a fresh bias is.
std::vector<StoredFloats> tied_by_chance(const Model& model);

// Every weight, unless one of the first two says otherwise.
struct LayerChoice {
  size_t last = 0;  // so many of the last layers that have weights
  // A name is a weight's, maybe with the wildcards of a shell. Or else it is how a weight's name
  // begins, up to a '.' or a '/', and stands for that weight's whole layer.
  std::vector<std::string> names;
  std::vector<std::string> frozen;  // names of the same kind, for what is then left out
};

// Throws if there are none, or if a name matches nothing.
Weights chosen_weights(const Model& model, const LayerChoice& choice);

}  // namespace plait
