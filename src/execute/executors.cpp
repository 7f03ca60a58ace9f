#include "execute/executors.h"

#include <unistd.h>

#include "execute/lanes.h"

namespace plait {

Executors::Executors(const Backends& backends, ThreadPool& pool)
    : backends_(backends), pool_(pool), transfers_(backends) {}

Executors::~Executors() { abandon_lanes_after_fork(); }

void Executors::run(BoundPlan& bound, Observer* observer) {
  transfers_.forget();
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

void Executors::run_steps(BoundPlan& bound, BackendId backend, size_t count,
                          FunctionRef<size_t(size_t)> index_at, Crew& crew, Observer* observer) {
  transfers_.move_to(backend, bound.workspace());
  bound.workspace().queue(backend).record_or_replay([&] {
    for (size_t i = 0; i < count; ++i) {
      const size_t index = index_at(i);
      const PlannedStep& step = bound.plan().steps[index];
      transfers_.clear_the_way(bound, step);
      bound.run_step(index, crew, observer);
      transfers_.note(bound, step);
    }
  });
}

void Executors::run_linear(BoundPlan& bound, Observer* observer) {
  const std::vector<PlannedStep>& steps = bound.plan().steps;
  Crew crew(pool_, bound.workspace().cancellation());
  for (size_t begin = 0, end = 0; begin < steps.size(); begin = end) {
    const BackendId backend = steps[begin].backend;
    while (end < steps.size() && steps[end].backend == backend) ++end;
    run_steps(
        bound, backend, end - begin, [&](size_t i) { return begin + i; }, crew, observer);
  }
}

void Executors::run_dataflow(BoundPlan& bound, Observer* observer) {
  Dispatcher& dispatcher = bound.dispatcher();
  Crew crew(pool_, bound.workspace().cancellation());
  dispatcher.restart();
  while (const auto strand = dispatcher.take()) {
    const Strand& taken = bound.plan().strands[*strand];
    run_steps(
        bound, taken.lane, taken.steps.size(), [&](size_t i) { return taken.steps[i]; }, crew,
        observer);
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
