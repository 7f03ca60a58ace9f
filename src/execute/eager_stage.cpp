// Runs one operation whose shapes are inferred anew each time. It is placed on `reference`, whose
// steps read their shapes from the graph as they run, so a private graph is updated in place.

#include "execute/runner.h"

namespace plait {
namespace {

class EagerStage final : public StageRunner {
 public:
  EagerStage(Runner& runner, const Stage& stage)
      : runner_(runner),
        stretch_(stage.stretch),
        outer_(stage.operation),
        graph_(new Graph(stretch_.part.graph)),
        plan_{.graph = std::unique_ptr<const Graph>(graph_)},
        buffers_(graph_->tensors.size()),
        outputs_(operation().outputs.size()) {
    const BackendId backend = stretch_.placement[kOnly];
    const Uses uses(*graph_);
    const PlanSource& source = runner.source();
    Steps steps =
        source.backends()[backend]->compile({*graph_, uses, {&kOnly, 1}}, source.context());
    plan_.steps.push_back({std::move(steps.at(0)), backend});
    task_ = plan_.steps[0].step->bind({buffers_, {}}, runner.workspace().queue(backend));
    for (const TensorId id : buffers_.ids()) point_at(id, graph_->tensors[id].constant.data());
  }

  void run(Scope& scope) override {
    take_inputs(scope);
    infer_outputs(*graph_, operation());
    if (!make_outputs(scope)) return;
    const auto start = runner_.observer() != nullptr ? Clock::now() : Clock::time_point();
    Crew alone(runner_.workspace().cancellation());
    task_->run(alone);
    if (Observer* observer = runner_.observer()) {
      observer->step_ran(plan_, plan_.steps[0], start, Clock::now());
    }
  }

 private:
  static constexpr OperationId kOnly{};

  const Operation& operation() const { return graph_->operations[kOnly]; }
  void point_at(TensorId id, const std::byte* data) {
    buffers_[id].host = const_cast<std::byte*>(data);
  }

  void take_inputs(Scope& scope) {
    for (size_t i = 0; i < graph_->inputs.size(); ++i) {
      const Argument& value = scope[stretch_.part.outer_inputs[i]];
      Tensor& tensor = graph_->tensors[graph_->inputs[i]];
      tensor.shape = value.shape;
      tensor.constant = {borrowed_, {host_data(value), tensor.bytes()}};
      point_at(graph_->inputs[i], value.data);
    }
  }

  // Returns whether there is anything to write.
  bool make_outputs(Scope& scope) {
    bool any = false;
    for (size_t i = 0; i < outputs_.size(); ++i) {
      const TensorId id = operation().outputs[i];
      const TensorId outer = scope.graph().operations[outer_].outputs[i];
      Result& result = scope.destination(outer, outputs_[i]);
      result.prepare(graph_->tensors[id], graph_->tensors[id].shape, runner_.memory());
      point_at(id, result.bytes().data());
      scope[outer] = result.argument();
      any |= !result.bytes().empty();
    }
    return any;
  }

  Runner& runner_;
  const Stretch& stretch_;
  OperationId outer_;
  Graph* graph_;  // the plan's
  Plan plan_;
  Buffers buffers_;
  std::vector<Result> outputs_;
  std::unique_ptr<Task> task_;
  // Shape rules read only constants, which must have an owner.
  std::shared_ptr<const void> borrowed_ = std::make_shared<char>();
};

}  // namespace

std::unique_ptr<StageRunner> eager_stage(Runner& runner, const Stage& stage) {
  return std::make_unique<EagerStage>(runner, stage);
}

}  // namespace plait
