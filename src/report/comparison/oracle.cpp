#include "report/comparison/oracle.h"

namespace plait {

Oracle::Oracle(const BoundPlan& bound, const Backend& reference, const CompileContext& context)
    : plan_(bound.plan()),
      reference_(reference),
      context_(context),
      uses_(*plan_.graph),
      values_(*plan_.graph),
      buffers_(values_.tensors.size()) {
  merge_copies();
  for (const TensorId id : values_.inputs) {
    Tensor& input = values_.tensors[id];
    if (input.is_constant()) continue;
    input.constant = SharedBytes::copy_of(bound.buffer(id).host, input.bytes());
  }
  for (const OperationId id : values_.operations.ids()) evaluate(values_, id);
}

void Oracle::merge_copies() {
  for (const TensorId id : values_.tensors.ids()) plain_.add(id);
  for (const PlannedStep& step : plan_.steps) {
    if (!step.is_transfer()) continue;
    // Lowering adds the copies after all other tensors.
    const auto [plain, copy] = std::minmax(step.info().inputs[0], step.info().outputs[0]);
    plain_[copy] = plain;
  }
  for (Operation& operation : values_.operations) {
    for (TensorId& id : operation.inputs) id = id == kAbsent ? id : plain_[id];
    for (TensorId& id : operation.outputs) id = plain_[id];
  }
}

void Oracle::evaluate(Graph& graph, OperationId id) const {
  const Operation& operation = graph.operations[id];
  for (const TensorId input : operation.inputs) {
    if (input == kAbsent) continue;
    buffers_[input].host = const_cast<std::byte*>(graph.tensors[input].constant.data());
  }
  bool writes = false;
  for (const TensorId output : operation.outputs) {
    AlignedBytes bytes(graph.tensors[output].bytes());
    buffers_[output].host = bytes.data();
    writes |= bytes.size() > 0;
    graph.tensors[output].constant = std::move(bytes);
  }
  if (!writes) return;
  const Steps steps = reference_.compile({graph, uses_, {&id, 1}}, context_);
  Queue host;
  Crew alone;
  steps.at(0)->bind({buffers_, {}}, host)->run(alone);
}

Tensor Oracle::nudged(const StepInfo& step, TensorId output, Nudge nudge) const {
  Graph graph = values_;
  std::vector<OperationId> operations = step.operations;
  std::ranges::sort(operations);
  for (const OperationId id : operations) {
    const Operation& operation = graph.operations[id];
    for (size_t i = 0; i < operation.inputs.size(); ++i) {
      const TensorId input = operation.inputs[i];
      if (input == kAbsent || operation.is_shape_operand(i)) continue;
      // Nudging one factor of each product is enough.
      if (i > 0 && plan_.graph->tensors[input].is_constant()) continue;
      graph.tensors[input] = nudge(graph.tensors[input]);
    }
    evaluate(graph, id);
  }
  return graph.tensors[plain_[output]];
}

}  // namespace plait
