// Strings steps into the chains that the dataflow and parallel executors dispatch.
#pragma once

#include "plan/step_order.h"

namespace plait {

// Each comes after its predecessors.
std::vector<Chain> find_chains(const Plan& plan, const Dependencies& dependencies);

}  // namespace plait
