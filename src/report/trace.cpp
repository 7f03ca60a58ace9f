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

void Trace::write(const std::string& path) const {
  std::vector<Json> records;
  for (const BackendId id : backends_.ids()) records.push_back(lane_json(id));
  for (const Event& event : events_) records.push_back(event_json(event));
  write_file(path, format("{}\n", Json::object({{"traceEvents", Json::array(records)}})));
}

Json Trace::lane_json(BackendId lane) const {
  return Json::object({{"ph", "M"},
                       {"name", "thread_name"},
                       {"pid", 1},
                       {"tid", thread_of(lane)},
                       {"args", Json::object({{"name", backends_[lane]->info().name}})}});
}

Json Trace::event_json(const Event& event) const {
  return Json::object({{"ph", "X"},
                       {"name", event.step.title()},
                       {"cat", event.step.is_transfer ? "transfer" : "operator"},
                       {"pid", 1},
                       {"tid", thread_of(event.lane)},
                       {"ts", Microseconds(event.start - began_).count()},
                       {"dur", Microseconds(event.end - event.start).count()},
                       {"args", Json::object(event.step.json())}});
}

}  // namespace plait
