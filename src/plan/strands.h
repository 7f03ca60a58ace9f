// Strings steps into the strands that the dataflow and parallel executors dispatch.
#pragma once

#include "plan/step_order.h"

namespace plait {

// Each comes after its predecessors.
std::vector<Strand> find_strands(const Plan& plan, const Dependencies& dependencies);

}  // namespace plait
