// Works out when each root tensor and each step's scratch is alive, and gives them their offsets.
#pragma once

#include "plan/plan.h"
#include "plan/planners.h"

namespace plait {

// Takes a plan whose steps and aliases are final.
Plan with_arena(Plan plan, Planner planner);

}  // namespace plait
