// Makes a model's input out of a picture: resized, normalized, and stored in the input's type.
#pragma once

#include <string_view>

#include "inputs.h"

namespace plait::cli {

Input picture_input(std::string_view content, const Tensor& tensor,
                    const Normalization& normalization);

}  // namespace plait::cli
