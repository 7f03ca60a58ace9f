// A placement holds for every shape, but a back end may still turn an operation down at one of
// them.
#pragma once

#include "schedule/placement.h"

namespace plait {

struct Diversion {
  OperationId operation;
  Choice choice;  // where it runs instead, and why
};

// Each such operation goes to the first back end that takes it. The graph's shapes are exact.
std::vector<Diversion> find_diversions(const Graph& graph,
                                       const IdVector<OperationId, BackendId>& placement,
                                       const Backends& backends);

}  // namespace plait
