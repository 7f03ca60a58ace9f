// The importer of nnpackages: models, with a MANIFEST that connects them and names their settings.
#pragma once

#include "base/function_ref.h"
#include "import/nnpackage/files.h"
#include "import/package.h"

namespace plait::nnpackage {

Package read_package(Files& files, FunctionRef<Model(const SharedBytes&)> read_model);

}  // namespace plait::nnpackage
