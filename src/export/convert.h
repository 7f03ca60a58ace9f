// From a model in any format to a TFLite or circle file.
#pragma once

#include "import/package.h"
#include "runtime/given_shapes.h"

namespace plait {

struct Converted {
  Model model;  // at the shapes that the file has
  size_t bytes = 0;
  std::vector<std::string> batches_of_one;  // the inputs whose open batch was given no length
};

// `source` is what was read from `source_path`. A shape with a name goes to each signature that has
// that name, and the others to the main graph. The file is written whole or not at all.
Converted convert(Package source, const std::string& source_path,
                  std::span<const ShapeArgument> shapes, const std::string& path);

// Throws unless a TFLite or circle file at `path` would suit its name, and replace none of the
// files that the source was read from.
void check_output_path(const Package& source, const std::string& source_path,
                       const std::string& path);

// Under any names. False if either is missing.
bool is_same_file(const std::string& a, const std::string& b);

}  // namespace plait
