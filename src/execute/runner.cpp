#include "execute/runner.h"

namespace plait {
namespace {

bool fits_in_memory(FunctionRef<void()> work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
    return false;
  }
}

}  // namespace

Runner::Runner(const PlanSource& source)
    : source_(source),
      workspace_(source.backends(), source.context().memory),
      executors_(source.backends(), source.pool()),
      plans_(source, workspace_),
      variables_(source.model().variables, workspace_),
      routines_(source.model().graphs.size()),
      initialized_(source.model().graphs.size()),
      tenant_(source.tenancy(), workspace_.cancellation(),
              [this](bool is_idle) { evict(is_idle); }) {}

Tenant::Stay Runner::begin() {
  workspace_.cancellation().withdraw();
  return Tenant::Stay(tenant_);
}

void Runner::run(GraphId graph, std::span<const Argument> arguments, Results results,
                 Observer* observer) {
  if (needs_reset_) {
    fail(ErrorCode::run_failed,
         "an earlier run failed or was cancelled after it had changed the model's state; reset the "
         "variables before running again");
  }
  std::ranges::for_each(results, &Result::keep_on_host);
  observer_ = observer;
  variables_.is_changed = false;
  try {
    call_from_start(graph, arguments, results);
  } catch (...) {
    needs_reset_ = variables_.is_changed;
    throw;
  }
}

// Earlier runs may have left the outputs, and the tensors between stages, larger than this one
// needs them. They cannot go while it is under way, so it starts over without them. A run with
// state cannot, so under a chosen limit it does without them from the start.
void Runner::call_from_start(GraphId graph, std::span<const Argument> arguments, Results results) {
  const auto attempt = [&] {
    iterations_ = 0;
    call(graph, arguments, results);
  };
  const bool is_first = results_.empty();
  const bool has_state = !source_.model().variables.empty();
  const bool were_spent = are_results_spent_.exchange(false);
  const bool is_new = results_.try_emplace(graph, results).second;
  const bool differs = std::exchange(has_other_shapes_, false) || is_new;
  if (differs && has_state && memory().has_chosen_limit()) free_values(results, were_spent);
  try {
    return attempt();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory || is_first) throw;
    evict(/*is_idle=*/false);
    free_values(results, were_spent);
    if (variables_.is_changed) throw;
  }
  attempt();
}

void Runner::free_values(Results own, bool are_all_spent) {
  for (std::unique_ptr<Routine>& routine : routines_) routine.reset();
  for (const auto& [graph, results] : results_) {
    if (are_all_spent || results.data() == own.data())
      std::ranges::for_each(results, &Result::free);
  }
  variables_.free_unassigned();
}

void Runner::set_time_limits(const TimeLimits& limits) {
  workspace_.cancellation().set_deadline(limits.deadline);
  loop_time_ = limits.loop;
}

void Runner::reset_variables() {
  variables_.reset();
  for (const GraphId id : initialized_.ids()) initialized_[id] = false;
  needs_reset_ = false;
}

void Runner::call(GraphId graph, std::span<const Argument> arguments, Results results) {
  const Cancellation& cancellation = workspace_.cancellation();
  cancellation.throw_if_due();
  for (const GraphId initializer : source_.model().graphs[graph].initializers) {
    if (!initialized_[initializer]) initialize(initializer);
  }
  std::unique_ptr<Routine>& called = routines_[graph];
  if (!called) with_room([&] { called = make_routine(graph); });
  Scope& scope = called->scope;
  scope.enter(arguments, results);
  for (const std::unique_ptr<StageRunner>& stage : called->stages) {
    const auto run_stage = [&] { stage->run(scope); };
    stage->calls_graphs() ? run_stage() : with_room(run_stage);
    cancellation.throw_if_due();
  }
  with_room([&] { scope.leave(memory()); });
}

// What it assigns is where the state begins, and so no change to it.
void Runner::initialize(GraphId initializer) {
  const bool was_changed = variables_.is_changed;
  call(initializer, {}, {});
  initialized_[initializer] = true;
  variables_.is_changed = was_changed;
}

// The Program's Plans go last, since packing their weights again takes longest.
void Runner::with_room(FunctionRef<void()> work) {
  tenant_.give_way();
  if (fits_in_memory(work)) return;
  tenant_.take_turn([&] {
    if (fits_in_memory(work)) return;
    evict(/*is_idle=*/false);
    source_.forget_plans();
    work();
  });
}

void Runner::evict(bool is_idle) {
  plans_.clear();
  workspace_.free_arenas();
  if (!is_idle) return;
  for (std::unique_ptr<Routine>& routine : routines_) routine.reset();
  if (!are_results_spent_) return;
  for (const auto& [graph, results] : results_) std::ranges::for_each(results, &Result::free);
}

void Runner::release_memory() {
  const Tenant::Stay stay = begin();
  give_up_results();
  evict(/*is_idle=*/true);
  variables_.free_unassigned();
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

std::unique_ptr<Runner::Routine> Runner::make_routine(GraphId graph) {
  const Graph& body = source_.model().graphs[graph];
  auto made = std::make_unique<Routine>(Routine{Scope(body)});
  for (const Stage& stage : source_.stages(graph)) {
    if (stage.kind == StageKind::core) {
      const Operation& operation = body.operations[stage.operation];
      made->stages.push_back(operation.is_one_of<ReadVariable, AssignVariable>()
                                 ? variable_stage(*this, operation, stage.access)
                                 : control_stage(*this, operation));
    } else if (stage.kind == StageKind::eager) {
      made->stages.push_back(eager_stage(*this, stage));
    } else {
      made->stages.push_back(planned_stage(*this, stage.stretch));
    }
  }
  return made;
}

}  // namespace plait
