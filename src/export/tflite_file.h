// A model as a standard TFLite or circle file.
#pragma once

#include "graph/model.h"
#include "import/tflite/schema.h"

namespace plait {

// circle if the name ends in ".circle", and otherwise TFLite.
tflite::Dialect dialect_for(std::string_view path);

// The bytes of the file. The model is one that `fixed_model` gave, or a rewriting of it in which
// all shapes are still exact. `source` is the Package's `tflite_file`, if it has one, whose
// metadata is kept beside the Model's own. What the format cannot express is refused, all at once.
//
// Tensors keep their encodings. A 16-bit float constant, read directly or through a Convert, is
// stored as it is. So are the packed weights of a FullyConnected, if they are signed 4-bit codes
// with no zero point, in blocks of a multiple of 32 along the inputs, with float16 scales. A
// quantized operation that LiteRT has no kernel for is computed in float32, between conversions.
SharedBytes tflite_file(const Model& model, tflite::Dialect dialect,
                        const SharedBytes& source = {});

}  // namespace plait
