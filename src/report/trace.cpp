#include "report/trace.h"

#include "base/file.h"

namespace plait {
namespace {

using Microseconds = std::chrono::duration<double, std::micro>;

// Viewers take thread 0 for the system's idle task.
size_t thread_of(BackendId lane) { return index_of(lane) + 1; }

}  // namespace

void Trace::step_ran(const Plan& plan, const PlannedStep& step, Clock::time_point start,
                     Clock::time_point end) {
  const std::lock_guard lock(mutex_);
  events_.push_back({StepSummary::of(plan, step, backends_), step.backend, start, end});
}

std::vector<Json> Trace::records(int process) const {
  std::vector<Json> all;
  for (const BackendId id : backends_.ids()) all.push_back(lane_json(id, process));
  for (const Event& event : events_) all.push_back(event_json(event, process));
  return all;
}

void Trace::write(const std::string& path) const {
  write_file(path, format("{}\n", Json::object({{"traceEvents", Json::array(records(1))}})));
}

Json Trace::lane_json(BackendId lane, int process) const {
  return Json::object({{"ph", "M"},
                       {"name", "thread_name"},
                       {"pid", process},
                       {"tid", thread_of(lane)},
                       {"args", Json::object({{"name", backends_[lane]->info().name}})}});
}

Json Trace::event_json(const Event& event, int process) const {
  return Json::object({{"ph", "X"},
                       {"name", event.step.title()},
                       {"cat", event.step.is_transfer ? "transfer" : "operator"},
                       {"pid", process},
                       {"tid", thread_of(event.lane)},
                       {"ts", Microseconds(event.start - began_).count()},
                       {"dur", Microseconds(event.end - event.start).count()},
                       {"args", Json::object(event.step.json())}});
}

}  // namespace plait
