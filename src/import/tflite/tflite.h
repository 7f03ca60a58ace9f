// The importer of TFLite (LiteRT) files, and of circle files, which are a dialect of those.
#pragma once

#include "graph/model.h"

namespace plait::tflite {

bool recognizes(const SharedBytes& bytes);

// What the models of one package have used of the limits that they share.
struct Spent {
  size_t overdrawn_bytes = 0;  // see flat::File
  size_t state_bytes = 0;
};

// The file's first subgraph, verified. All operators that plait lacks are reported in one error.
Model read_model(const SharedBytes& bytes, Spent& spent);
Model read_model(const SharedBytes& bytes);

}  // namespace plait::tflite
