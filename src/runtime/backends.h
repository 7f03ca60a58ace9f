// Opens back ends by name. This is the only place that knows which ones exist.
#pragma once

#include "runtime/options.h"
#include "schedule/placement.h"

namespace plait {

std::vector<std::string> backend_names();
// What they let the user choose, each key once.
std::vector<BackendOption> backend_options();

// Throws, with the reason and the remedy, if it cannot start.
std::shared_ptr<const Backend> open_backend(const std::string& name, const Options& options);

// `listed`, if not empty, stands in for the back ends that the options list.
Lineup open_lineup(const Options& options, const Backends& listed = {});

}  // namespace plait
