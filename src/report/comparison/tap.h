// An observer that can read and replace a step's outputs right after it has run, wherever they lie.
#pragma once

#include "execute/bound_plan.h"
#include "schedule/domains.h"

namespace plait {

class Tap : public Observer {
 public:
  explicit Tap(const Backends& backends) : domains_(backends) {}

  void plan_starts(const Stretch& stretch, BoundPlan& bound) override;
  void step_ran(const Plan& plan, const PlannedStep& step, Clock::time_point start,
                Clock::time_point end) final;

 protected:
  // For each output that has elements. Eager steps, which are the reference's own, are left out.
  virtual void written(const PlannedStep& step, TensorId output) = 0;

  const Plan& plan() const { return bound_->plan(); }
  size_t stretch() const { return stretch_; }
  // As dense NHWC on the host, in the type that the model gives it.
  Tensor read(const PlannedStep& step, TensorId output) const;
  void replace(const PlannedStep& step, TensorId output, const Tensor& plain) const;

 private:
  // Null in the plain domain.
  Queue* queue_for(const PlannedStep& step, TensorId output) const;

  Domains domains_;
  BoundPlan* bound_ = nullptr;
  size_t stretch_ = 0;
};

}  // namespace plait
