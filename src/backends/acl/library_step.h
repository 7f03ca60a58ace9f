// A Recipe as a step. The library's functions capture their tensors and pack their own weights, so
// each Session configures its own.
#pragma once

#include "backends/acl/recipe.h"

namespace plait::acl {

std::unique_ptr<Step> library_step(StepInfo info, std::vector<Call> calls, int threads);

}  // namespace plait::acl
