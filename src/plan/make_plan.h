// From a placed graph with exact shapes to a Plan: partitions, transfers, steps, aliases, arenas.
#pragma once

#include "plan/plan.h"
#include "plan/planners.h"

namespace plait {

struct PlanSettings {
  Executor executor = Executor::linear;
  Planner planner = Planner::largest_first;
};

Plan make_plan(Graph graph, IdVector<OperationId, BackendId> placement, const Backends& backends,
               const CompileContext& context, PlanSettings settings);

}  // namespace plait
