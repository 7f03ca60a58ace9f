// Checks a Plan without running it, so that a hazard shows even if no run happens to meet it.
#pragma once

#include "plan/plan.h"

namespace plait::test {

// What is wrong with the plan, or "" if nothing is:
//   - two blocks of an arena overlap only if every use of one precedes every use of the other;
//   - a tensor makes one trip to each domain, and none back to the one that it came from.
std::string audit(const Plan& plan, const Backends& backends);

}  // namespace plait::test
