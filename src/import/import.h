// Reads a model in any supported format, which is recognized by its content.
#pragma once

#include <string>

#include "import/external_data.h"
#include "import/package.h"

namespace plait {

// The model is verified, and its constants point into `bytes`.
Model import_model(const SharedBytes& bytes);
// A model file, a model in a bundle (see task_bundle.h), or an nnpackage as a folder or a zip.
Model import_file(const std::string& path, ExternalData allowed = ExternalData::own);
// The same, with the files that were read and the package's settings. A model file has none.
Package import_package(const std::string& path, ExternalData allowed = ExternalData::own);
// What `import_model` gives, with the file that it lies in.
Package import_package(const SharedBytes& bytes);

// Whether some format has a built-in operator of this name.
bool is_operator_name(std::string_view name);

}  // namespace plait
