// A Program: a model that is optimized and placed, but free of input shapes. One serves any number
// of Sessions, on any threads; only its locked caches ever change.
#pragma once

#include "execute/plan_source.h"
#include "plan/make_plan.h"
#include "runtime/plan_cache.h"
#include "runtime/resources.h"

namespace plait {

class Program final : public PlanSource {
 public:
  Program(Graph graph, Placement placement, PlanSettings settings,
          std::shared_ptr<Resources> resources);

  // The optimized graph. Its inputs and outputs are the model's.
  const Graph& graph() const override { return graph_; }
  const std::vector<Stretch>& stretches() const override { return stretches_; }
  const Backends& backends() const override { return resources_->lineup.all; }
  ThreadPool& pool() const override { return resources_->pool; }
  std::shared_ptr<const Plan> plan(size_t stretch, std::span<const Argument> inputs) const override;

  const Placement& placement() const { return placement_; }
  Executor executor() const { return settings_.executor; }
  size_t packed_weight_bytes() const { return resources_->weights.bytes(); }
  // The Plan for the input shapes that the file declares; null if shapes depend on values, or if
  // the placeholders in open dimensions do not suit the graph.
  const std::shared_ptr<const Plan>& declared_plan() const { return declared_plan_; }

 private:
  std::shared_ptr<const Plan> plan_for_declared_shapes() const;

  std::shared_ptr<Resources> resources_;
  Graph graph_;
  Placement placement_;
  PlanSettings settings_;
  std::vector<Stretch> stretches_;
  mutable PlanCache plans_;
  std::shared_ptr<const Plan> declared_plan_;
};

}  // namespace plait
