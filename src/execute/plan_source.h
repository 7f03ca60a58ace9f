// What running needs of a Program, which lives in a later layer.
#pragma once

#include "plan/plan.h"
#include "plan/stretch.h"

namespace plait {

class PlanSource {
 public:
  virtual const Graph& graph() const = 0;
  virtual const std::vector<Stretch>& stretches() const = 0;
  virtual const Backends& backends() const = 0;
  virtual ThreadPool& pool() const = 0;
  // Safe from any thread.
  virtual std::shared_ptr<const Plan> plan(size_t stretch,
                                           std::span<const Argument> inputs) const = 0;

 protected:
  ~PlanSource() = default;
};

}  // namespace plait
