// Makes a model's input out of a picture: resized, normalized, and stored in the input's type.
#pragma once

#include "base/function_ref.h"
#include "input/inputs.h"
#include "input/preprocessor.h"

namespace plait::cli {

// The normalization is the one `given` by flags, or else the one that the model has `declared`.
// With neither, an input of plain or 8-bit integers takes the pixels, and any other is refused.
Input picture_input(const SharedBytes& file, const Tensor& tensor, const Normalization& given,
                    FunctionRef<std::optional<DeclaredNormalization>()> declared);

}  // namespace plait::cli
