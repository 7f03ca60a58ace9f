#include "execute/linear.h"

namespace plait {

void execute_linear(BoundPlan& bound, Crew& crew, Observer* observer) {
  const Plan& plan = bound.plan();
  for (size_t step = 0; step < plan.steps.size(); ++step) {
    if (observer == nullptr) {
      bound.task(step).run(crew);
      continue;
    }
    const auto start = Clock::now();
    bound.task(step).run(crew);
    bound.queue(step).finish();
    observer->step_ran(plan, plan.steps[step], start, Clock::now());
  }
}

}  // namespace plait
