// The linear executor: the steps in their planned order, from the calling thread.
#pragma once

#include "execute/bound_plan.h"
#include "execute/observer.h"

namespace plait {

void execute_linear(BoundPlan& bound, Crew& crew, Observer* observer);

}  // namespace plait
