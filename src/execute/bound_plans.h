// A Session's Plans for each stretch, bound and ready.
//
// The first few shapes get exact Plans, which the Program shares. Shapes that keep changing go to
// an OpenPlan. One that keeps coming back gets an exact Plan after all, so that taking turns
// between a few shapes costs nothing.
#pragma once

#include <deque>
#include <map>

#include "base/recent.h"
#include "execute/bound_plan.h"
#include "execute/plan_source.h"

namespace plait {

class BoundPlans {
 public:
  BoundPlans(const PlanSource& source, Workspace& workspace)
      : source_(source), workspace_(workspace) {}

  // The reference lasts until the next call.
  BoundPlan& get(const Stretch& stretch, std::span<const Argument> inputs);
  void clear() { by_stretch_.clear(); }

 private:
  static constexpr size_t kFirstExactPlans = 3;
  static constexpr size_t kMostExactPlans = 16;
  static constexpr size_t kMostOpenPlans = 4;
  // How often a shape goes to an OpenPlan first. Among random lengths, many come back once.
  static constexpr int kPasses = 2;

  struct Open {
    std::shared_ptr<OpenPlan> plan;
    PlanKey key;  // as it stands
    std::unique_ptr<BoundPlan> bound;
  };

  struct Plans {
    Recent<PlanKey, std::unique_ptr<BoundPlan>> exact{kMostExactPlans};
    Recent<PlanKey, Open> open{kMostOpenPlans};  // by the pattern of the shapes
    std::deque<PlanKey> passed;                  // the keys that those have stood at, latest first
  };

  BoundPlan& refit(Open& open, const Stretch& stretch, std::span<const Argument> inputs);
  std::unique_ptr<BoundPlan> bind(std::shared_ptr<const Plan> plan);
  void rebind_all();

  const PlanSource& source_;
  Workspace& workspace_;
  std::map<size_t, Plans> by_stretch_;
  PlanKey key_;
  PlanKey pattern_;
};

}  // namespace plait
