// A model with what an nnpackage adds to it.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "graph/model.h"

namespace plait {

// Keys, in upper case, and their values, in the file's order. A key may repeat: the last one holds.
using PackageSettings = std::vector<std::pair<std::string, std::string>>;

struct Package {
  Model model;
  PackageSettings settings;
  size_t model_count = 1;  // how many were joined into `model`
};

}  // namespace plait
