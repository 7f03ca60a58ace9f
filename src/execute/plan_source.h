// What running needs of a Program, which lives in a later layer.
#pragma once

#include "execute/tenancy.h"
#include "graph/model.h"
#include "plan/open_plan.h"
#include "plan/stages.h"

namespace plait {

class PlanSource {
 public:
  virtual const Model& model() const = 0;
  virtual const Stages& stages(GraphId graph) const = 0;
  virtual const Backends& backends() const = 0;
  virtual CompileContext context() const = 0;
  virtual ThreadPool& pool() const = 0;
  // The most loop iterations and branches that one run may make in all.
  virtual int64_t loop_limit() const = 0;
  virtual Tenancy& tenancy() const = 0;
  // These are safe from any thread.
  virtual std::shared_ptr<const Plan> plan(const Stretch& stretch,
                                           std::span<const Argument> inputs) const = 0;
  virtual std::unique_ptr<OpenPlan> open_plan(const Stretch& stretch,
                                              std::span<const Argument> inputs) const = 0;
  // A Plan that no Session has bound goes, and with it the packed weights that are its alone.
  virtual void forget_plans() const = 0;

 protected:
  ~PlanSource() = default;
};

}  // namespace plait
