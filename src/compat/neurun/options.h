// From neurun's settings to plait's Options.
#pragma once

#include "compat/neurun/settings.h"
#include "graph/model.h"
#include "runtime/options.h"

namespace plait::neurun {

// What opening a back end depends on.
Options backend_options(const Settings& settings);

// Throws invalid_argument, naming the setting at fault. `backends` is left to `start_backends`.
Options options_for(const Model& model, const Settings& settings);

// Those of BACKENDS that can start, or else `cpu`.
Backends start_backends(const Settings& settings);

}  // namespace plait::neurun
