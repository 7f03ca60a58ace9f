// Makes a model's input out of a picture: resized, normalized, and stored in the input's type.
#pragma once

#include "input/inputs.h"

namespace plait::cli {

// The normalization is the one `given` by flags, or else the one that the model has `declared`, or
// else the default for the input's type.
Input picture_input(const SharedBytes& file, const Tensor& tensor, const Normalization& given,
                    const Normalization& declared);

}  // namespace plait::cli
