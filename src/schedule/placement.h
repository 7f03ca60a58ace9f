// Which back end runs each operation, and why.
#pragma once

#include "backends/backend.h"

namespace plait {

struct Choice {
  BackendId backend;
  std::string reason;
};

using Placement = IdVector<OperationId, Choice>;

// Gives each operation to the first back end that accepts it.
Placement place_by_preference(const Graph& graph, const Backends& backends);

}  // namespace plait
