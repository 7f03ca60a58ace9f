// Works out when each root tensor and each step's scratch is alive, and gives them their offsets in
// the arena of their memory space.
#pragma once

#include "plan/plan.h"
#include "plan/planners.h"
#include "plan/step_order.h"

namespace plait {

// Takes a plan whose steps and aliases are final. `threads` is the most that a step may use.
Plan with_arenas(Plan plan, const StepOrder& order, Planner planner, int threads);

}  // namespace plait
