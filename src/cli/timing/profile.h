// Where a run's time goes: by step, and by the type of the file's operator that leads each step.
#pragma once

#include <map>
#include <vector>

#include "execute/observer.h"
#include "report/steps.h"
#include "timing/samples.h"

namespace plait::cli {

class Profile final : public Observer {
 public:
  explicit Profile(const Backends& backends) : backends_(backends) {}

  void step_ran(const Plan& plan, const PlannedStep& step, Clock::time_point start,
                Clock::time_point end) override;
  // A step counts with all its calls in a run, of which a loop makes many.
  void run_ended();

  void print() const;
  Json json() const;

 private:
  struct Entry {
    StepSummary step;
    Samples times;
    int64_t multiply_adds = 0;  // in the latest run
    Milliseconds time_so_far{};
    int64_t multiply_adds_so_far = 0;
  };

  // The operator, the back end and the output. Not the step's address: Plans come and go.
  using Key = std::tuple<int, BackendId, TensorId>;

  // The sum of some steps' medians.
  struct Cost {
    std::string type;
    size_t steps = 0;
    double ms = 0;
    int64_t multiply_adds = 0;

    void add(const Entry& entry);
    double giga_multiply_adds_per_second() const;
    std::vector<std::string> cells(const Cost& whole) const;
    Json json(Json::Members members, const Cost& whole) const;
  };

  static Cost cost_of(std::span<const Entry> entries);
  // The dearest first.
  std::vector<Cost> costs_by_type() const;

  const Backends& backends_;
  std::vector<Entry> entries_;  // in the order in which they first ran
  std::map<Key, size_t> indices_;
};

}  // namespace plait::cli
