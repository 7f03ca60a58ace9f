#include "report/comparison/oracle.h"

namespace plait {

namespace {

// A cache may lie on a device.
SharedBytes value_of_input(BoundPlan& bound, TensorId id) {
  const Tensor& tensor = bound.plan().graph->tensors[id];
  const SpaceId space = bound.plan().storage[id].space;
  if (space == SpaceId::host) return SharedBytes::copy_of(bound.buffer(id).host, tensor.bytes());
  AlignedBytes bytes(tensor.bytes());
  Queue& queue = bound.workspace().queue(owner_of(space));
  queue.download(tensor, bound.buffer(id), bytes.data());
  queue.finish();
  return bytes;
}

}  // namespace

bool may_round_input(const Graph& graph, const Operation& operation) {
  return operation.is_product() && graph.node(operation).input(1).allows_8_bit_inputs();
}

Oracle::Oracle(BoundPlan& bound, const Backend& reference, const CompileContext& context)
    : plan_(bound.plan()),
      reference_(reference),
      context_(context),
      uses_(*plan_.graph),
      values_(*plan_.graph),
      buffers_(values_.tensors.size()) {
  merge_copies();
  for (const TensorId id : values_.inputs) {
    Tensor& input = values_.tensors[plain_[id]];
    if (!input.is_constant()) input.constant = value_of_input(bound, id);
  }
  for (const OperationId id : values_.operations.ids()) evaluate(values_, id);
}

void Oracle::merge_copies() {
  for (const TensorId id : values_.tensors.ids()) {
    const TensorId original = plan_.storage[id].original;
    plain_.add(original != kAbsent ? original : id);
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
      const bool rounds = i == 0 && may_round_input(graph, operation);
      graph.tensors[input] =
          rounds ? nudge.by_blocks(graph.tensors[input]) : nudge(graph.tensors[input]);
    }
    evaluate(graph, id);
  }
  return graph.tensors[plain_[output]];
}

}  // namespace plait
