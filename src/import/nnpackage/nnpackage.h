// The importer of nnpackages: models, with a MANIFEST that connects them and names their settings.
#pragma once

#include "import/nnpackage/files.h"
#include "import/package.h"

namespace plait::nnpackage {

Package read_package(Files& files, Model (*read_model)(const SharedBytes&));

}  // namespace plait::nnpackage
