// Reads a model in any supported format, which is recognized by its content.
#pragma once

#include <string>

#include "graph/graph.h"

namespace plait {

// The model is verified, and its constants point into `bytes`.
Model import_model(const SharedBytes& bytes);
Model import_file(const std::string& path);

}  // namespace plait
