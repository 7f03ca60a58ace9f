// A Program: a model that is optimized and placed, but free of input shapes. One serves any number
// of Sessions, on any threads; only its locked caches ever change.
#pragma once

#include "execute/plan_source.h"
#include "runtime/options.h"
#include "runtime/plan_cache.h"
#include "runtime/resources.h"

namespace plait {

struct Schedule {
  IdVector<GraphId, Placement> placements;
  Executor executor = Executor::linear;
  std::optional<double> predicted_us;  // for a model of one graph that was placed by cost
};

class Program final : public PlanSource {
 public:
  Program(Model optimized, Schedule schedule, const Options& options,
          std::shared_ptr<Resources> resources);

  // Optimized. Its graphs' inputs and outputs are as in the file.
  const Model& model() const override { return model_; }
  const Stages& stages(GraphId graph) const override { return stages_[graph]; }
  const Backends& backends() const override { return resources_->lineup.all; }
  CompileContext context() const override { return resources_->context(); }
  ThreadPool& pool() const override { return resources_->pool; }
  int64_t loop_limit() const override { return loop_limit_; }
  Tenancy& tenancy() const override { return tenancy_; }
  std::shared_ptr<const Plan> plan(const Stretch& stretch,
                                   std::span<const Argument> inputs) const override;
  std::unique_ptr<OpenPlan> open_plan(const Stretch& stretch,
                                      std::span<const Argument> inputs) const override;
  void forget_plans() const override;

  // Forgets the Plans, and hands the heap's free pages back to the system.
  void release_memory() const;

  const Graph& graph() const { return model_.main(); }
  const Placement& placement(GraphId graph = GraphId::main) const {
    return schedule_.placements[graph];
  }
  Executor executor() const { return schedule_.executor; }
  std::optional<double> predicted_us() const { return schedule_.predicted_us; }
  size_t packed_weight_bytes() const { return resources_->weights.bytes(); }
  // The main graph's Plan for the shapes that the file declares. Null unless that graph is a single
  // stretch whose shapes follow from those of its inputs, and the declared ones suit it.
  std::shared_ptr<const Plan> declared_plan() const;

 private:
  std::shared_ptr<Resources> resources_;
  Model model_;
  Schedule schedule_;
  Planner planner_;
  int64_t loop_limit_;
  IdVector<GraphId, Stages> stages_;
  mutable PlanCache plans_;
  mutable Tenancy tenancy_;
};

}  // namespace plait
