// --shape: the shapes that a command plans, times and feeds a model at.
#pragma once

#include "runtime/given_shapes.h"

namespace plait::cli {

// [NAME=]1x3x224x224, or with commas.
ShapeArgument parse_shape_argument(std::string_view text);

// Says so if the length 1 stands in for an open dimension other than a batch.
void note_placeholder(const Tensor& input);

}  // namespace plait::cli
