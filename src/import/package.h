// A model with what an nnpackage adds to it.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "graph/model.h"

namespace plait {

// Keys, in upper case, and their values, in the file's order. A key may repeat: the last one holds.
using PackageSettings = std::vector<std::pair<std::string, std::string>>;

using NamedFiles = std::map<std::string, SharedBytes, std::less<>>;

struct Package {
  Model model;
  PackageSettings settings;
  size_t model_count = 1;  // how many were joined into `model`
  // All that were read, by their paths from the package's folder, or else from the model's.
  NamedFiles files;
  SharedBytes tflite_file;  // the model's, if it came from a single one
  SharedBytes onnx_file;    // without its external data, which is among `files`
};

}  // namespace plait
