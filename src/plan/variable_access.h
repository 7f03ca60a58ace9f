// Decides which reads and writes of variables need no copy.
#pragma once

#include "plan/stages.h"

namespace plait {

// Sets the `access` of each stage that is one, and the `caches` of each stretch.
Stages with_variable_access(Stages stages, const Graph& graph, const Uses& uses);

}  // namespace plait
