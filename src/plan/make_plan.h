// From a placed graph with exact shapes to a Plan: partitions, steps, aliases, the arena.
#pragma once

#include "plan/plan.h"
#include "plan/planners.h"

namespace plait {

Plan make_plan(Graph graph, const IdVector<OperationId, BackendId>& placement,
               const Backends& backends, const CompileContext& context, Planner planner);

}  // namespace plait
