// A Session's Plans for each stretch's recent shapes, bound and ready.
#pragma once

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
  void rebind_all();

  const PlanSource& source_;
  Workspace& workspace_;
  std::map<size_t, Recent<PlanKey, std::unique_ptr<BoundPlan>>> by_stretch_;
  PlanKey key_;
};

}  // namespace plait
