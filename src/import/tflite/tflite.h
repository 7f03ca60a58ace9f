// The importer of TFLite (LiteRT) files, and of circle files, which are a dialect of those.
#pragma once

#include "graph/model.h"

namespace plait::tflite {

bool recognizes(const SharedBytes& bytes);

// The file's first subgraph, verified. All operators that plait lacks are reported in one error.
Model read_model(const SharedBytes& bytes);

}  // namespace plait::tflite
