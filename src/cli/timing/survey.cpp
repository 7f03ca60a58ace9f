#include "timing/survey.h"

#include <map>

#include "runtime/explain.h"
#include "timing/samples.h"

namespace plait::cli {
namespace {

// Times the steps of every Plan that runs. Plans with the same steps, such as those of a loop's
// body at growing shapes, count as one, and the one with the most memory stands for them.
class PlanWatcher final : public Observer {
 public:
  explicit PlanWatcher(const Backends& backends) : backends_(backends) {}

  // A Plan that ran short of memory starts again.
  void plan_starts(const Stretch& /*stretch*/, BoundPlan& /*bound*/) override { steps_left_ = 0; }

  void step_ran(const Plan& plan, const PlannedStep& step, Clock::time_point start,
                Clock::time_point end) override {
    // One Plan ends before the next begins, and each of its steps runs once.
    if (steps_left_ == 0) begin(plan);
    --steps_left_;
    entries_[current_].time_so_far[&step - plan.steps.data()] += end - start;
  }

  void run_ended() {
    for (Entry& entry : entries_) {
      for (size_t step = 0; step < entry.times.size(); ++step) {
        entry.times[step].add(std::exchange(entry.time_so_far[step], {}));
      }
    }
  }

  std::vector<TimedPlan> plans(size_t runs) const {
    std::vector<TimedPlan> plans;
    for (const Entry& entry : entries_) {
      TimedPlan& plan = plans.emplace_back(TimedPlan{entry.description});
      for (const Samples& times : entry.times) plan.step_ms.push_back(times.median_ms());
      plan.calls = static_cast<double>(entry.calls) / static_cast<double>(runs);
    }
    return plans;
  }

 private:
  struct Entry {
    std::vector<Samples> times;  // of each step
    std::vector<Milliseconds> time_so_far;
    Json description;
    size_t arena_bytes = 0;
    size_t calls = 0;
  };

  // Not its address: Plans come and go.
  static std::string identity_of(const Plan& plan) {
    std::string identity = std::to_string(plan.steps.size());
    for (const PlannedStep& step : plan.steps) {
      identity += format("\n{} {}", index_of(step.backend), step.info().kernel);
      for (const Origin& origin : origins_of(plan, step)) identity += format(" {}", origin.index);
    }
    return identity;
  }

  void begin(const Plan& plan) {
    steps_left_ = plan.steps.size();
    const auto [place, is_new] = places_.try_emplace(identity_of(plan), entries_.size());
    if (is_new) {
      entries_.push_back(
          {std::vector<Samples>(steps_left_), std::vector<Milliseconds>(steps_left_)});
    }
    current_ = place->second;
    Entry& entry = entries_[current_];
    ++entry.calls;
    if (!is_new && plan.arena_bytes <= entry.arena_bytes) return;
    entry.description = describe_plan(plan, backends_);
    entry.arena_bytes = plan.arena_bytes;
  }

  const Backends& backends_;
  std::vector<Entry> entries_;
  std::map<std::string, size_t> places_;
  size_t current_ = 0;
  size_t steps_left_ = 0;
};

// Watched and plain runs take turns, so that both meet the same machine.
void measure(Session& session, const Backends& backends, Survey& survey) {
  constexpr std::chrono::seconds kDuration(1);
  constexpr size_t kMostRuns = 100;
  session.run();
  PlanWatcher watcher(backends);
  Samples plain;
  const Clock::time_point deadline = Clock::now() + kDuration;
  while (plain.count() == 0 || (plain.count() < kMostRuns && Clock::now() < deadline)) {
    const Clock::time_point start = Clock::now();
    session.run();
    plain.add(Clock::now() - start);
    session.run(&watcher);
    watcher.run_ended();
  }
  survey.runs = plain.count();
  survey.median_ms = plain.median_ms();
  survey.plans = watcher.plans(survey.runs);
}

}  // namespace

Survey survey_runs(const std::shared_ptr<const Program>& program, const InputArguments& given) {
  Session session(program);
  session.select_signature(given.signature);
  Survey survey{
      .graph = session.signature() != nullptr ? session.signature()->graph : GraphId::main,
      .given_inputs = given.files.size()};
  try {
    const std::vector<Input> inputs = bind_inputs(session, given, MissingInputs::randomize);
    for (size_t i = 0; i < inputs.size(); ++i) survey.inputs.push_back(session.input(i));
    measure(session, program->backends(), survey);
  } catch (const Error& error) {
    if (!given.files.empty()) throw;
    survey.failure = error.what();
    if (const auto& plan = program->declared_plan(); plan && survey.graph == GraphId::main) {
      survey.plans.push_back({describe_plan(*plan, program->backends())});
    }
  }
  return survey;
}

}  // namespace plait::cli
