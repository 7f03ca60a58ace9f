// Runs a stretch, by the Plan for the shapes that it is given.

#include "execute/runner.h"

namespace plait {
namespace {

// Conditions, counters and shapes are smaller, and the host nearly always wants them next.
constexpr size_t kFewestResidentBytes = 256;

class PlannedStage final : public StageRunner {
 public:
  PlannedStage(Runner& runner, const Stretch& stretch)
      : runner_(runner),
        stretch_(stretch),
        inputs_(stretch.part.outer_inputs.size()),
        outputs_(stretch.part.outer_outputs.size()) {
    for (const Cache& cache : stretch.caches) outputs_[cache.output].is_cache = true;
  }

  void run(Scope& scope) override {
    scope.gather(stretch_.part.outer_inputs, inputs_);
    for (const size_t i : stretch_.keyed_inputs) host_data(inputs_[i]);
    BoundPlan& bound = runner_.bound_plan(stretch_, inputs_);
    for (size_t i = 0; i < inputs_.size(); ++i) attach_input(i, bound);
    for (size_t i = 0; i < outputs_.size(); ++i) {
      if (!outputs_[i].is_cache) attach_output(i, scope, bound);
    }
    for (const Cache& cache : stretch_.caches) attach_cache(cache, scope, bound);
    bound.bind_missing();
    // A stage that ran out of memory is run again, which writes the same update to the same place.
    runner_.variables().is_changed |= !stretch_.caches.empty();
    if (Observer* observer = runner_.observer()) observer->plan_starts(stretch_, bound);
    runner_.execute(bound);
    if (bound.plan().has_device_edges) publish_residents(scope, *bound.plan().graph);
  }

 private:
  struct Output {
    Result own;
    bool is_cache = false;
    Result* resident = nullptr;  // where this run leaves it, if that is on a device
  };

  // An observer may look at any input or output, on the host.
  SpaceId device_for(TensorId id, const Plan& plan) const {
    if (!plan.has_device_edges || runner_.observer() != nullptr) return SpaceId::host;
    return plan.locations[id].far_end;
  }

  void attach_input(size_t index, BoundPlan& bound) {
    const TensorId id = bound.plan().graph->inputs[index];
    const Argument& value = inputs_[index];
    if (value.device != nullptr && value.device->space() == device_for(id, bound.plan())) {
      return bound.attach(id, *value.device);
    }
    bound.attach(id, host_data(value));
  }

  void attach_output(size_t index, Scope& scope, BoundPlan& bound) {
    const TensorId id = bound.plan().graph->outputs[index];
    const Tensor& tensor = bound.plan().graph->tensors[id];
    const TensorId outer = stretch_.part.outer_outputs[index];
    Result& result = scope.destination(outer, outputs_[index].own);
    result.prepare(tensor, tensor.shape, runner_.memory());
    if (tensor.is_constant())
      result.assign(tensor, {tensor.shape, tensor.constant.data()}, runner_.memory());
    scope[outer] = result.argument();
    const DeviceCopy* room = room_on_device(result, tensor, device_for(id, bound.plan()));
    outputs_[index].resident = room != nullptr ? &result : nullptr;
    if (room != nullptr) return bound.attach(id, *room);
    bound.attach(id, result.bytes().data());
  }

  // A second copy must not be what makes a run pass a limit that the user chose.
  const DeviceCopy* room_on_device(Result& result, const Tensor& tensor, SpaceId space) const {
    const bool pays =
        result.bytes().size() >= kFewestResidentBytes && !runner_.memory().has_chosen_limit();
    if (space == SpaceId::host || !(pays || result.home())) return nullptr;
    return result.room_on(space, tensor, runner_.workspace());
  }

  // Only once the run has succeeded, since an output may lie in the same Result as an input.
  void publish_residents(Scope& scope, const Graph& graph) const {
    for (size_t i = 0; i < outputs_.size(); ++i) {
      Result* result = outputs_[i].resident;
      if (result == nullptr) continue;
      result->note_written_on_device(graph.tensors[graph.outputs[i]]);
      scope[stretch_.part.outer_outputs[i]] = result->argument();
    }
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
  std::vector<Output> outputs_;
};

}  // namespace

std::unique_ptr<StageRunner> planned_stage(Runner& runner, const Stretch& stretch) {
  return std::make_unique<PlannedStage>(runner, stretch);
}

}  // namespace plait
