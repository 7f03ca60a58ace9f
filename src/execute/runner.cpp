#include "execute/runner.h"

namespace plait {

Runner::Runner(const PlanSource& source)
    : source_(source),
      workspace_(source.backends(), source.context().memory),
      executors_(source.backends(), source.pool()),
      plans_(source, workspace_),
      variables_(source.model().variables, memory()),
      routines_(source.model().graphs.size()),
      initialized_(source.model().graphs.size()) {}

void Runner::run(GraphId graph, std::span<const Argument> arguments, Results results,
                 Observer* observer) {
  workspace_.set_cancelled(false);
  observer_ = observer;
  iterations_ = 0;
  call(graph, arguments, results);
}

void Runner::set_time_limits(const TimeLimits& limits) {
  workspace_.set_deadline(limits.deadline);
  loop_time_ = limits.loop;
}

void Runner::reset_variables() {
  variables_.reset();
  for (const GraphId id : initialized_.ids()) initialized_[id] = false;
}

void Runner::call(GraphId graph, std::span<const Argument> arguments, Results results) {
  workspace_.stop_if_cancelled();
  auto& [scope, stages] = routine(graph);
  for (const GraphId initializer : scope.graph().initializers) {
    if (!initialized_[initializer]) call(initializer, {}, {});
    initialized_[initializer] = true;
  }
  scope.enter(arguments, results);
  for (const std::unique_ptr<StageRunner>& stage : stages) {
    stage->run(scope);
    workspace_.stop_if_cancelled();
  }
  scope.leave(memory());
}

void Runner::count_iteration(const Operation& operation) {
  if (loop_time_ || ++iterations_ <= source_.loop_limit()) return;
  fail(ErrorCode::run_failed,
       "{}: the run passed its limit of {} loop iterations and branches (see --loop-limit)",
       operation, source_.loop_limit());
}

void Runner::check_loop_time(const Operation& loop, Clock::time_point start) const {
  if (!loop_time_ || Clock::now() - start <= *loop_time_) return;
  fail(ErrorCode::cancelled, "{}: the loop passed its timeout of {} ms", loop,
       std::chrono::duration<double, std::milli>(*loop_time_).count());
}

Runner::Routine& Runner::routine(GraphId graph) {
  if (routines_[graph]) return *routines_[graph];
  const Graph& body = source_.model().graphs[graph];
  auto made = std::make_unique<Routine>(Routine{Scope(body)});
  for (const Stage& stage : source_.stages(graph)) {
    if (stage.timing == Timing::core) {
      made->stages.push_back(core_stage(*this, body.operations[stage.operation]));
    } else if (stage.timing == Timing::eager) {
      made->stages.push_back(eager_stage(*this, stage));
    } else {
      made->stages.push_back(planned_stage(*this, stage.stretch));
    }
  }
  return *(routines_[graph] = std::move(made));
}

}  // namespace plait
