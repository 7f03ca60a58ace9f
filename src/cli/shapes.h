// --shape: the shapes that a command plans, times and feeds a model at.
#pragma once

#include "graph/model.h"

namespace plait::cli {

struct ShapeArgument {
  std::string name;  // of an input or of an open dimension; none means the next input
  Shape shape;
};

// [NAME=]1x3x224x224, or with commas.
ShapeArgument parse_shape_argument(std::string_view text);

// The inputs of that signature then have those shapes, as if the file had declared them.
Model with_shapes(Model model, std::span<const ShapeArgument> shapes, std::string_view signature);

// Says so if the length 1 stands in for an open dimension other than a batch.
void note_placeholder(const Tensor& input);

}  // namespace plait::cli
