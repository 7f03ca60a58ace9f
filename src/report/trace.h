// Runs as a Chrome trace: a lane for each back end, and an event for each step.
#pragma once

#include <mutex>

#include "execute/observer.h"
#include "report/steps.h"

namespace plait {

// Several Sessions of one Program may report to it at once.
class Trace final : public Observer {
 public:
  explicit Trace(const Backends& backends) : backends_(backends) {}

  void step_ran(const Plan& plan, const PlannedStep& step, Clock::time_point start,
                Clock::time_point end) override;

  // Neither during a run. A viewer shows the records of each process apart.
  std::vector<Json> records(int process) const;
  void write(const std::string& path) const;

 private:
  struct Event {
    StepSummary step;
    BackendId lane;
    Clock::time_point start;
    Clock::time_point end;
  };

  Json lane_json(BackendId lane, int process) const;
  Json event_json(const Event& event, int process) const;

  const Backends& backends_;
  Clock::time_point began_ = Clock::now();
  std::mutex mutex_;
  std::vector<Event> events_;
};

}  // namespace plait
