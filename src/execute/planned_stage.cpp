// Runs a stretch, by the Plan for the shapes that it is given.

#include "execute/runner.h"

namespace plait {
namespace {

class PlannedStage final : public StageRunner {
 public:
  PlannedStage(Runner& runner, const Stretch& stretch)
      : runner_(runner),
        stretch_(stretch),
        inputs_(stretch.part.outer_inputs.size()),
        outputs_(stretch.part.outer_outputs.size()),
        is_cache_(outputs_.size()) {
    for (const Cache& cache : stretch.caches) is_cache_[cache.output] = true;
  }

  void run(Scope& scope) override {
    scope.gather(stretch_.part.outer_inputs, inputs_);
    BoundPlan& bound = runner_.bound_plan(stretch_, inputs_);
    const Graph& graph = *bound.plan().graph;
    for (size_t i = 0; i < inputs_.size(); ++i) bound.attach(graph.inputs[i], inputs_[i].data);
    for (size_t i = 0; i < outputs_.size(); ++i) {
      if (!is_cache_[i]) attach_output(i, scope, bound);
    }
    for (const Cache& cache : stretch_.caches) attach_cache(cache, scope, bound);
    bound.bind_missing();
    // A stage that ran out of memory is run again, which writes the same update to the same place.
    runner_.variables().is_changed |= !stretch_.caches.empty();
    if (Observer* observer = runner_.observer()) observer->plan_starts(stretch_, bound);
    runner_.execute(bound);
  }

 private:
  void attach_output(size_t index, Scope& scope, BoundPlan& bound) {
    const TensorId id = bound.plan().graph->outputs[index];
    const Tensor& tensor = bound.plan().graph->tensors[id];
    const TensorId outer = stretch_.part.outer_outputs[index];
    Result& result = scope.destination(outer, outputs_[index]);
    result.prepare(tensor, tensor.shape, runner_.memory());
    if (tensor.is_constant())
      result.assign(tensor, {tensor.shape, tensor.constant.data()}, runner_.memory());
    bound.attach(id, result.bytes().data());
    scope[outer] = result.argument();
  }

  void attach_cache(const Cache& cache, Scope& scope, BoundPlan& bound) const {
    const Plan& plan = bound.plan();
    const TensorId id = plan.graph->inputs[cache.input];
    bound.attach(cache, runner_.variables().lend(scope[cache.handle], plan.graph->tensors[id],
                                                 plan.storage[id].space));
  }

  Runner& runner_;
  const Stretch& stretch_;
  std::vector<Argument> inputs_;
  std::vector<Result> outputs_;
  std::vector<bool> is_cache_;  // for each output
};

}  // namespace

std::unique_ptr<StageRunner> planned_stage(Runner& runner, const Stretch& stretch) {
  return std::make_unique<PlannedStage>(runner, stretch);
}

}  // namespace plait
