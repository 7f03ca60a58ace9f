// Works out when each root tensor and each step's scratch is alive, and gives them their offsets in
// the arena of their memory space.
#pragma once

#include "plan/lowering.h"
#include "plan/planners.h"
#include "plan/step_order.h"

namespace plait {

// Takes a plan whose steps and aliases are final.
Plan with_arenas(Plan plan, const IdVector<TensorId, Storage>& storage, const StepOrder& order,
                 Planner planner);

}  // namespace plait
