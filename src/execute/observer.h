// Watches the steps of a run, for profiles and traces.
#pragma once

#include <chrono>

#include "plan/plan.h"

namespace plait {

using Clock = std::chrono::steady_clock;

class Observer {
 public:
  virtual ~Observer() = default;
  // The step has really finished: an observed run waits for each. Calls never overlap, but
  // the parallel executor makes them from several threads.
  virtual void step_ran(const Plan& plan, const PlannedStep& step, Clock::time_point start,
                        Clock::time_point end) = 0;
};

}  // namespace plait
