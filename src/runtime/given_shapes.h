// Shapes that the user chooses for a model's inputs, by their names or those of open dimensions.
#pragma once

#include "graph/model.h"

namespace plait {

struct ShapeArgument {
  std::string name;  // of an input or of an open dimension; none means the next input
  Shape shape;
};

// The inputs of that signature then have those shapes, as if the file had declared them.
Model with_shapes(Model model, std::span<const ShapeArgument> shapes, std::string_view signature);

}  // namespace plait
