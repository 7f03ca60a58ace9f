#include "execute/runner.h"

namespace plait {
namespace {

constexpr size_t kBoundPlansPerStretch = 16;

}  // namespace

Runner::Runner(const PlanSource& source)
    : source_(source),
      workspace_(source.backends()),
      executors_(source.backends(), source.pool()),
      values_(source.graph().tensors.size()),
      result_index_(source.graph().tensors.size()) {
  const Graph& graph = source.graph();
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    const Tensor& tensor = graph.tensors[graph.outputs[i]];
    if (tensor.is_constant()) {
      values_[graph.outputs[i]] = {tensor.shape, tensor.constant.data()};
    } else {
      result_index_[graph.outputs[i]] = i;
    }
  }
  for (const TensorId input : graph.inputs) result_index_[input].reset();
  for (const Stretch& stretch : source.stretches()) {
    stretches_.push_back({decltype(StretchState::bound)(kBoundPlansPerStretch),
                          std::vector<Argument>(stretch.part.outer_inputs.size()),
                          std::vector<Result>(stretch.part.outer_outputs.size())});
  }
}

void Runner::run(std::span<const Argument> arguments, std::span<Result> results,
                 Observer* observer) {
  for (size_t i = 0; i < arguments.size(); ++i) values_[source_.graph().inputs[i]] = arguments[i];
  for (size_t stretch = 0; stretch < stretches_.size(); ++stretch) {
    run_stretch(stretch, results, observer);
  }
  copy_remaining_outputs(results);
}

void Runner::run_stretch(size_t stretch, std::span<Result> results, Observer* observer) {
  const Excerpt& part = source_.stretches()[stretch].part;
  StretchState& state = stretches_[stretch];
  for (size_t i = 0; i < state.inputs.size(); ++i) state.inputs[i] = values_[part.outer_inputs[i]];

  BoundPlan& bound = bound_plan_for(stretch);
  const Graph& graph = *bound.plan().graph;
  for (size_t i = 0; i < state.inputs.size(); ++i)
    bound.attach(graph.inputs[i], state.inputs[i].data);
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    const Tensor& tensor = graph.tensors[graph.outputs[i]];
    const std::optional<size_t>& index = result_index_[part.outer_outputs[i]];
    Result& result = index ? results[*index] : state.passed_on[i];
    result.prepare(tensor, tensor.shape);
    bound.attach(graph.outputs[i], result.bytes().data());
    values_[part.outer_outputs[i]] = {tensor.shape, result.bytes().data()};
  }
  executors_.run(bound, observer);
}

BoundPlan& Runner::bound_plan_for(size_t stretch) {
  StretchState& state = stretches_[stretch];
  source_.stretches()[stretch].make_key(state.inputs, state.key);
  return *state.bound.get(state.key, [&] {
    std::shared_ptr<const Plan> plan = source_.plan(stretch, state.inputs);
    workspace_.make_room_for(*plan, [&] { rebind_all(); });
    return std::make_unique<BoundPlan>(std::move(plan), workspace_);
  });
}

// Done now, not on demand, so that going back to an earlier shape allocates nothing.
void Runner::rebind_all() {
  try {
    for (StretchState& state : stretches_) {
      state.bound.for_each([&](std::unique_ptr<BoundPlan>& bound) {
        bound = std::make_unique<BoundPlan>(bound->shared_plan(), workspace_);
      });
    }
  } catch (...) {
    for (StretchState& state : stretches_) state.bound.clear();
    throw;
  }
}

// An output that is an input, a constant or a repeat of another.
void Runner::copy_remaining_outputs(std::span<Result> results) const {
  const Graph& graph = source_.graph();
  for (size_t i = 0; i < results.size(); ++i) {
    const TensorId output = graph.outputs[i];
    if (result_index_[output] == i) continue;
    results[i].prepare(graph.tensors[output], values_[output].shape);
    copy_bytes(results[i].bytes().data(), values_[output].data, results[i].bytes().size());
  }
}

}  // namespace plait
