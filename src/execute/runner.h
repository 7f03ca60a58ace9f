// Runs a graph stretch by stretch, keeping the Plans for its recent shapes bound and ready.
#pragma once

#include "base/recent.h"
#include "execute/executors.h"
#include "execute/plan_source.h"
#include "execute/result.h"

namespace plait {

class Runner {
 public:
  explicit Runner(const PlanSource& source);

  // One argument for each input of the graph, and one result for each output.
  void run(std::span<const Argument> arguments, std::span<Result> results, Observer* observer);

 private:
  struct StretchState {
    Recent<PlanKey, std::unique_ptr<BoundPlan>> bound;
    std::vector<Argument> inputs;
    std::vector<Result> passed_on;  // one for each output; unused where the caller's result serves
    PlanKey key;
  };

  BoundPlan& bound_plan_for(size_t stretch);
  void rebind_all();
  void run_stretch(size_t stretch, std::span<Result> results, Observer* observer);
  void copy_remaining_outputs(std::span<Result> results) const;

  const PlanSource& source_;
  Workspace workspace_;
  Executors executors_;
  std::vector<StretchState> stretches_;
  IdVector<TensorId, Argument> values_;
  // For a computed output of the graph: the result that it is written straight into.
  IdVector<TensorId, std::optional<size_t>> result_index_;
};

}  // namespace plait
