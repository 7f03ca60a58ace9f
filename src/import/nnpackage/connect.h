// Joins a package's models into one, so that they are optimized, placed and planned as a whole.
#pragma once

#include "import/nnpackage/manifest.h"

namespace plait::nnpackage {

// The main graphs become one, which is verified. Operators are numbered on from model to model in
// the MANIFEST's order. Each model keeps its own variables; signatures are dropped.
Model connect_models(std::vector<Model> models, const Manifest& manifest);

}  // namespace plait::nnpackage
