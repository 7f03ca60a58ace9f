#include "trace.h"

#include "base/file.h"
#include "inputs.h"
#include "steps.h"

namespace plait::cli {
namespace {

using Microseconds = std::chrono::duration<double, std::micro>;

class Trace final : public Observer {
 public:
  explicit Trace(const Backends& backends) : backends_(backends) {}

  void step_ran(const Plan& plan, const PlannedStep& step, Clock::time_point start,
                Clock::time_point end) override {
    events_.push_back({StepSummary::of(plan, step, backends_), step.backend, start, end});
  }

  Json json() const {
    std::vector<Json> records;
    for (const BackendId id : backends_.ids()) records.push_back(lane_json(id));
    for (const Event& event : events_) records.push_back(event_json(event));
    return Json::object({{"traceEvents", Json::array(records)}});
  }

 private:
  struct Event {
    StepSummary step;
    BackendId lane;
    Clock::time_point start;
    Clock::time_point end;
  };

  // Viewers take thread 0 for the system's idle task.
  static size_t thread_of(BackendId lane) { return index_of(lane) + 1; }

  Json lane_json(BackendId lane) const {
    return Json::object({{"ph", "M"},
                         {"name", "thread_name"},
                         {"pid", 1},
                         {"tid", thread_of(lane)},
                         {"args", Json::object({{"name", backends_[lane]->info().name}})}});
  }

  Json event_json(const Event& event) const {
    return Json::object({{"ph", "X"},
                         {"name", event.step.title()},
                         {"cat", event.step.is_transfer ? "transfer" : "operator"},
                         {"pid", 1},
                         {"tid", thread_of(event.lane)},
                         {"ts", Microseconds(event.start - began_).count()},
                         {"dur", Microseconds(event.end - event.start).count()},
                         {"args", Json::object(event.step.json())}});
  }

  const Backends& backends_;
  Clock::time_point began_ = Clock::now();
  std::vector<Event> events_;
};

}  // namespace

void trace_runs(const Program& program, Session& session, int runs, const std::string& path) {
  Trace trace(program.backends());
  for (int i = 0; i < runs; ++i) session.run(&trace);
  write_file(path, format("{}\n", trace.json()));
}

void trace_random_run(const std::shared_ptr<const Program>& program, const std::string& path) {
  const auto trace = [&] {
    Session session(program);
    const std::vector<Input> inputs = bind_inputs(session, {}, MissingInputs::randomize);
    session.run();
    trace_runs(*program, session, 1, path);
  };
  with_context([] { return "tracing a run on random inputs"; }, trace);
}

}  // namespace plait::cli
