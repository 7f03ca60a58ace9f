#include "execute/executors.h"

#include <unistd.h>

#include "execute/lanes.h"

namespace plait {

Executors::Executors(const Backends& backends, ThreadPool& pool)
    : backends_(backends), pool_(pool) {}

Executors::~Executors() { abandon_lanes_after_fork(); }

void Executors::run(BoundPlan& bound, Observer* observer) {
  try {
    switch (bound.plan().executor) {
      case Executor::linear: run_linear(bound, observer); break;
      case Executor::dataflow: run_dataflow(bound, observer); break;
      case Executor::parallel: run_parallel(bound, observer); break;
    }
  } catch (...) {
    try {
      bound.workspace().finish_all();
    } catch (const Error&) {
      // The first failure is the one to tell.
    }
    throw;
  }
  bound.workspace().finish_all();
}

// The host waits once for each partition, as it moves on to another back end.
void Executors::run_linear(BoundPlan& bound, Observer* observer) {
  const std::vector<PlannedStep>& steps = bound.plan().steps;
  Crew crew(pool_, bound.workspace().cancellation());
  for (size_t step = 0; step < steps.size(); ++step) {
    if (step > 0 && steps[step].backend != steps[step - 1].backend) {
      bound.workspace().queue(steps[step - 1].backend).finish();
    }
    bound.run_step(step, crew, observer);
  }
}

void Executors::run_dataflow(BoundPlan& bound, Observer* observer) {
  Dispatcher& dispatcher = bound.dispatcher();
  Crew crew(pool_, bound.workspace().cancellation());
  dispatcher.restart();
  while (const auto strand = dispatcher.take()) {
    bound.run_strand(*strand, crew, observer);
    dispatcher.complete(*strand);
  }
}

void Executors::run_parallel(BoundPlan& bound, Observer* observer) {
  const std::vector<Strand>& strands = bound.plan().strands;
  const auto changes_lane = [](const Strand& a, const Strand& b) { return a.lane != b.lane; };
  if (std::ranges::adjacent_find(strands, changes_lane) == strands.end()) {
    return run_dataflow(bound, observer);
  }
  abandon_lanes_after_fork();
  if (!lanes_) lanes_ = std::make_unique<Lanes>(backends_, pool_);
  lanes_->run(bound, observer);
}

// A child of fork() has the lanes' memory but not their threads, which it could never join.
void Executors::abandon_lanes_after_fork() {
  if (lanes_ && lanes_->process() != getpid()) {
    [[maybe_unused]] const Lanes* abandoned = lanes_.release();
  }
}

}  // namespace plait
