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
        outputs_(stretch.part.outer_outputs.size()) {}

  void run(Scope& scope) override {
    scope.gather(stretch_.part.outer_inputs, inputs_);
    BoundPlan& bound = runner_.bound_plan(stretch_, inputs_);
    const Graph& graph = *bound.plan().graph;
    for (size_t i = 0; i < inputs_.size(); ++i) bound.attach(graph.inputs[i], inputs_[i].data);
    for (size_t i = 0; i < outputs_.size(); ++i) {
      const Tensor& tensor = graph.tensors[graph.outputs[i]];
      const TensorId outer = stretch_.part.outer_outputs[i];
      Result& result = scope.destination(outer, outputs_[i]);
      result.prepare(tensor, tensor.shape, runner_.memory());
      if (tensor.is_constant())
        result.assign(tensor, {tensor.shape, tensor.constant.data()}, runner_.memory());
      bound.attach(graph.outputs[i], result.bytes().data());
      scope[outer] = result.argument();
    }
    if (Observer* observer = runner_.observer()) observer->plan_starts(stretch_, bound);
    runner_.execute(bound);
  }

 private:
  Runner& runner_;
  const Stretch& stretch_;
  std::vector<Argument> inputs_;
  std::vector<Result> outputs_;
};

}  // namespace

std::unique_ptr<StageRunner> planned_stage(Runner& runner, const Stretch& stretch) {
  return std::make_unique<PlannedStage>(runner, stretch);
}

}  // namespace plait
