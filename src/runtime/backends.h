// Opens back ends by name. This is the only place that knows which ones exist.
#pragma once

#include "backends/backend.h"
#include "runtime/options.h"

namespace plait {

// Those that the options list, then the fallbacks: `cpu` and `reference`.
Backends open_backends(const Options& options);

}  // namespace plait
