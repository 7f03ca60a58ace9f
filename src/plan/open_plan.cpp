#include "plan/open_plan.h"

namespace plait {
namespace {

Plan plan_with_headroom(Specialized exact, const Backends& backends, const CompileContext& context,
                        PlanSettings settings) {
  settings.is_open = true;
  return make_plan(std::move(exact), backends, context, settings);
}

Uses uses_in(const Plan& plan) {
  Uses uses(*plan.graph);
  for (const PlannedStep& step : plan.steps) {
    if (step.is_transfer()) uses.expose(step.info().inputs[0]);
  }
  return uses;
}

bool has_scratch_for(const PlannedStep& planned, const StepInfo& step) {
  return step.scratch_bytes <= planned.scratch_capacity &&
         step.thread_scratch_bytes <= planned.thread_scratch_pitch;
}

}  // namespace

OpenPlan::OpenPlan(const Stretch& stretch, std::span<const Argument> inputs,
                   const Backends& backends, const CompileContext& context, PlanSettings settings,
                   OwnEvaluator evaluate)
    : stretch_(stretch),
      backends_(backends),
      context_(context),
      evaluate_(std::move(evaluate)),
      plan_(plan_with_headroom(stretch.specialize(inputs, context.custom_ops, evaluate_), backends,
                               context, settings)),
      graph_(const_cast<Graph&>(*plan_.graph)),  // made just now, and shared with nobody
      uses_(uses_in(plan_)),
      dependents_(graph_.tensors.size()) {
  find_dependents();
}

void OpenPlan::find_dependents() {
  const Graph& whole = stretch_.part.graph;
  for (const OperationId id : whole.operations.ids()) {
    for (const TensorId input : whole.operations[id].inputs) {
      if (input != kAbsent) dependents_[input].readers.push_back(id);
    }
  }
  for (const TensorId id : plan_.storage.ids()) {
    const TensorId original = plan_.storage[id].original;
    if (original != kAbsent) dependents_[original].copies.push_back(id);
  }
  for (size_t index = 0; index < plan_.steps.size(); ++index) {
    const StepInfo& step = plan_.steps[index].info();
    if (step.reads_lengths) continue;
    for (const OperationId id : step.operations) {
      const Operation& operation = graph_.operations[id];
      for (const auto* operands : {&operation.inputs, &operation.outputs}) {
        for (const TensorId operand : *operands) {
          if (operand != kAbsent) dependents_[operand].steps.push_back(index);
        }
      }
    }
  }
}

bool OpenPlan::refit(std::span<const Argument> inputs, Unbind unbind) {
  for (const TensorId id : changed_) dependents_[id].has_changed = false;
  changed_.clear();
  take_inputs(inputs);
  while (!pending_.empty()) {
    const OperationId id = pending_.top();
    while (!pending_.empty() && pending_.top() == id) pending_.pop();
    if (!follow(id)) return false;
  }
  return !needs_lowering_ && std::ranges::all_of(changed_, [&](TensorId id) { return fits(id); }) &&
         replace_stale_steps(unbind);
}

void OpenPlan::take_inputs(std::span<const Argument> inputs) {
  const std::vector<TensorId>& ids = stretch_.part.graph.inputs;
  for (size_t i = 0; i < ids.size(); ++i) set_shape(ids[i], inputs[i].shape);
  for (const size_t i : stretch_.keyed_inputs) {
    set_value(ids[i], SharedBytes::copy_of(inputs[i].data, graph_.tensors[ids[i]].bytes()));
  }
}

// Infers the outputs again, and their values too if the operation was folded away. False if it has
// grown too large to be folded.
bool OpenPlan::follow(OperationId id) {
  const Operation& operation = stretch_.part.graph.operations[id];
  before_.clear();
  for (const TensorId output : operation.outputs) before_.push_back(graph_.tensors[output].shape);
  infer_outputs(graph_, operation, context_.custom_ops);
  // Inference overwrote the shapes. They go back, so that `set_shape` sees which have changed.
  for (size_t i = 0; i < before_.size(); ++i) {
    const TensorId output = operation.outputs[i];
    set_shape(output, std::exchange(graph_.tensors[output].shape, before_[i]));
  }
  if (!graph_.node(operation).output().is_constant()) return true;
  if (!stretch_.is_folded(id, graph_)) return false;
  std::vector<SharedBytes> values = evaluate_(graph_, operation);
  for (size_t i = 0; i < values.size(); ++i) set_value(operation.outputs[i], std::move(values[i]));
  return true;
}

void OpenPlan::set_shape(TensorId id, const Shape& shape) {
  Tensor& tensor = graph_.tensors[id];
  if (tensor.shape == shape) return;
  needs_lowering_ |=
      (tensor.elements() == 0) != (product(shape) == 0) || tensor.rank() != shape.size();
  tensor.shape = shape;
  note_change(id);
  for (const TensorId copy : dependents_[id].copies) set_shape(copy, shape);
}

void OpenPlan::set_value(TensorId id, SharedBytes value) {
  SharedBytes& constant = graph_.tensors[id].constant;
  if (constant.text() == value.text()) return;
  constant = std::move(value);
  note_change(id);
}

void OpenPlan::note_change(TensorId id) {
  if (std::exchange(dependents_[id].has_changed, true)) return;
  changed_.push_back(id);
  for (const OperationId reader : dependents_[id].readers) pending_.push(reader);
}

bool OpenPlan::fits(TensorId id) const {
  if (!plan_.locations[id].arena_offset) return true;
  const Storage& storage = plan_.storage[id];
  const Tensor& tensor = graph_.tensors[id];
  return (storage.domain ? backends_[*storage.domain]->stored_bytes(tensor) : tensor.bytes()) <=
         storage.bytes;
}

// The stale steps of one partition go to their back end together.
bool OpenPlan::replace_stale_steps(Unbind unbind) {
  std::vector<size_t> stale;
  for (const TensorId id : changed_)
    std::ranges::copy(dependents_[id].steps, std::back_inserter(stale));
  std::ranges::sort(stale);
  stale.erase(std::unique(stale.begin(), stale.end()), stale.end());
  std::erase_if(stale, [&](size_t position) {
    PlannedStep& planned = plan_.steps[position];
    return planned.step->refit() && has_scratch_for(planned, planned.info());
  });
  const auto partition_of = [&](size_t step) { return plan_.steps[step].partition; };
  for (auto first = stale.begin(); first != stale.end();) {
    const auto end =
        std::ranges::upper_bound(first, stale.end(), partition_of(*first), {}, partition_of);
    if (!recompile({std::exchange(first, end), end}, unbind)) return false;
  }
  return true;
}

bool OpenPlan::recompile(std::span<const size_t> positions, Unbind unbind) {
  const Backend& backend = *backends_[plan_.steps[positions[0]].backend];
  std::vector<OperationId> operations;
  for (const size_t i : positions) {
    std::ranges::copy(plan_.steps[i].info().operations, std::back_inserter(operations));
  }
  std::ranges::sort(operations);
  const auto is_refused = [&](OperationId id) {
    return backend.refusal_of_shapes(graph_, graph_.operations[id]).has_value();
  };
  if (std::ranges::any_of(operations, is_refused)) return false;
  Steps steps = backend.compile({graph_, uses_, operations}, context_);
  if (steps.size() != positions.size()) return false;
  for (size_t i = 0; i < steps.size(); ++i) {
    if (!can_replace(positions[i], steps[i]->info)) return false;
    unbind(positions[i]);
    plan_.steps[positions[i]].step = std::move(steps[i]);
  }
  return true;
}

// Whether the aliases and the offsets that were made for the old step suit the new one.
bool OpenPlan::can_replace(size_t position, const StepInfo& step) const {
  const PlannedStep& old = plan_.steps[position];
  const auto is_safe = [&](TensorId input) {
    const TensorId root = plan_.locations[input].root;
    return root == kAbsent || root != plan_.locations[step.outputs[0]].root ||
           std::ranges::count(step.overwritable, input) > 0;
  };
  return step.operations == old.info().operations && step.inputs == old.info().inputs &&
         step.outputs == old.info().outputs && std::ranges::all_of(step.inputs, is_safe) &&
         has_scratch_for(old, step);
}

}  // namespace plait
