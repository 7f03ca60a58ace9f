// A Program: a model that is optimized and placed, but free of input shapes. One serves any number
// of Sessions, on any threads; only its locked caches ever change.
#pragma once

#include "execute/plan_source.h"
#include "runtime/options.h"
#include "runtime/plan_cache.h"
#include "schedule/placement.h"

namespace plait {

class Program final : public PlanSource {
 public:
  // `backends` are in order of preference.
  Program(const Model& model, const Options& options, Backends backends);

  // The optimized graph. Its inputs and outputs are the model's.
  const Graph& graph() const override { return graph_; }
  const std::vector<Stretch>& stretches() const override { return stretches_; }
  const Backends& backends() const override { return backends_; }
  ThreadPool& pool() const override { return pool_; }
  std::shared_ptr<const Plan> plan(size_t stretch, std::span<const Argument> inputs) const override;

  const Placement& placement() const { return placement_; }
  size_t packed_weight_bytes() const { return weights_.bytes(); }
  // The Plan for the input shapes that the file declares; null if shapes depend on values, or if
  // the placeholders in open dimensions do not suit the graph.
  const std::shared_ptr<const Plan>& declared_plan() const { return declared_plan_; }

 private:
  std::shared_ptr<const Plan> plan_for_declared_shapes() const;

  Options options_;
  DiskCache disk_;
  CustomRegistry custom_ops_;
  Backends backends_;
  mutable ThreadPool pool_;
  Graph graph_;
  Placement placement_;
  std::vector<Stretch> stretches_;
  mutable WeightCache weights_;
  mutable PlanCache plans_;
  std::shared_ptr<const Plan> declared_plan_;
};

// With the back ends that the options name, then `cpu`, then `reference`.
std::shared_ptr<const Program> compile(const Model& model, const Options& options = {});

}  // namespace plait
