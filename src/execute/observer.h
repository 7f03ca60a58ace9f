// Watches the steps of a run, for profiles, traces and comparisons.
#pragma once

#include <chrono>

#include "plan/plan.h"

namespace plait {

using Clock = std::chrono::steady_clock;

class BoundPlan;
struct Stretch;

class Observer {
 public:
  virtual ~Observer() = default;
  // Its inputs are in place, and `bound` lasts until its last step has run. An eager operation's
  // step comes without this call.
  virtual void plan_starts(const Stretch& /*stretch*/, BoundPlan& /*bound*/) {}
  // The step has really finished: an observed run waits for each. Calls never overlap, but
  // the parallel executor makes them from several threads.
  virtual void step_ran(const Plan& plan, const PlannedStep& step, Clock::time_point start,
                        Clock::time_point end) = 0;
};

}  // namespace plait
