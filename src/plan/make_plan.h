// From a placed graph with exact shapes to a Plan: partitions, transfers, steps, aliases, arenas.
#pragma once

#include "plan/plan.h"
#include "plan/planners.h"
#include "plan/stretch.h"

namespace plait {

struct PlanSettings {
  Executor executor = Executor::linear;
  Planner planner = Planner::largest_first;
  bool is_open = false;  // for an OpenPlan: with headroom, and no alias that a length could spoil
};

Plan make_plan(Specialized exact, const Backends& backends, const CompileContext& context,
               PlanSettings settings);

}  // namespace plait
