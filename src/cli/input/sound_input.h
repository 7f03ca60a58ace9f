// Makes a model's input out of a WAV file, which libsndfile decodes.
#pragma once

#include "input/inputs.h"
#include "input/preprocessor.h"

namespace plait::cli {

// Nothing is resampled, cut or padded: a sound of another rate or length is refused.
Input sound_input(const SharedBytes& file, const Tensor& tensor, const DeclaredSound& declared);

}  // namespace plait::cli
