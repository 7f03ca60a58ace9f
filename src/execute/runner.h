// Runs a model's graphs stage by stage, and holds all that a Session needs to do so.
#pragma once

#include <map>

#include "execute/bound_plans.h"
#include "execute/executors.h"
#include "execute/scope.h"
#include "execute/variables.h"

namespace plait {

// A run that passes one of these is cancelled.
struct TimeLimits {
  std::optional<Clock::time_point> deadline;
  std::optional<Clock::duration> loop;  // for each WHILE; it replaces the limit on iterations
};

class Runner {
 public:
  explicit Runner(const PlanSource& source);
  ~Runner() { give_up_results(); }

  // Comes before each run, and its result lasts until that is over.
  Tenant::Stay begin();
  // A graph's `results` are the same in each run, and outlive the Runner. A run that fails after it
  // has changed a variable makes later ones fail too, until a reset.
  void run(GraphId graph, std::span<const Argument> arguments, Results results, Observer* observer);
  // Between runs: all results so far have been read, so an eviction may free them.
  void give_up_results() { are_results_spent_ = true; }
  // Between runs: the next one has inputs of other shapes.
  void expect_other_shapes() { has_other_shapes_ = true; }
  // Between runs: frees all that only saves time, and the results.
  void release_memory();
  // The variables go back to how they began, and the initializers will run again.
  void reset_variables();
  // Lets runs go on with the variables as a failed one has left them.
  void keep_variables() { needs_reset_ = false; }
  // From any thread. The run in progress fails soon after.
  void cancel() { workspace_.cancellation().request(); }
  // For all later runs.
  void set_time_limits(const TimeLimits& limits);

  // ---- For the stages of the run in progress ----

  void call(GraphId graph, std::span<const Argument> arguments, Results results);
  // Throws once the run has passed its limit. Branches count too, or nested ones could make a small
  // model run for ever without a loop.
  void count_iteration(const Operation& operation);
  void check_loop_time(const Operation& loop, Clock::time_point start) const;
  // Calls `work`, and again after evicting if memory was short.
  void with_room(FunctionRef<void()> work);
  BoundPlan& bound_plan(const Stretch& stretch, std::span<const Argument> inputs) {
    return plans_.get(stretch, inputs);
  }
  void execute(BoundPlan& bound) { executors_.run(bound, observer_); }
  const PlanSource& source() const { return source_; }
  Workspace& workspace() { return workspace_; }
  const MemoryBudget& memory() const { return workspace_.memory(); }
  Variables& variables() { return variables_; }
  Observer* observer() const { return observer_; }

 private:
  // No graph calls itself, so one of these serves all of its calls.
  struct Routine {
    Scope scope;
    std::vector<std::unique_ptr<StageRunner>> stages;
  };

  std::unique_ptr<Routine> make_routine(GraphId graph);
  void initialize(GraphId initializer);
  void call_from_start(GraphId graph, std::span<const Argument> arguments, Results results);
  void evict(bool is_idle);
  void free_values(Results own, bool are_all_spent);

  const PlanSource& source_;
  Workspace workspace_;
  Executors executors_;
  BoundPlans plans_;
  Variables variables_;
  IdVector<GraphId, std::unique_ptr<Routine>> routines_;  // made on first use
  IdVector<GraphId, bool> initialized_;                   // whether that initializer has run
  Observer* observer_ = nullptr;
  int64_t iterations_ = 0;
  std::optional<Clock::duration> loop_time_;
  std::map<GraphId, Results> results_;  // of the graphs that have been run
  std::atomic<bool> are_results_spent_ = false;
  bool has_other_shapes_ = false;
  bool needs_reset_ = false;
  Tenant tenant_;  // last, so that no other thread evicts a Runner that is half made or half gone
};

// One in each file of this folder that is named after it.
std::unique_ptr<StageRunner> planned_stage(Runner& runner, const Stretch& stretch);
std::unique_ptr<StageRunner> eager_stage(Runner& runner, const Stage& stage);
std::unique_ptr<StageRunner> control_stage(Runner& runner, const Operation& operation);
std::unique_ptr<StageRunner> variable_stage(Runner& runner, const Operation& operation,
                                            Access access);

}  // namespace plait
