#include "graph/tracking_builder.h"

#include <utility>

#include "graph/infer.h"
#include "graph/lists.h"
#include "graph/ranks.h"
#include "graph/verify.h"

namespace plait {

TensorId TrackingBuilder::add_tensor(Tensor tensor, Knowledge knowledge) {
  if (knowledge.rank && *knowledge.rank != tensor.rank())
    tensor.shape = Shape::filled(*knowledge.rank, 1);
  const TensorId id = graph().tensors.add(std::move(tensor));
  catch_up();
  knowledge_[id] = knowledge;
  return id;
}

void TrackingBuilder::catch_up() {
  while (knowledge_.size() < graph().tensors.size()) {
    knowledge_.add(GraphBuilder::knowledge(TensorId(knowledge_.size())));
  }
  while (seen_operations_ < graph().operations.size()) {
    const OperationId id = OperationId(seen_operations_++);
    const Operation& operation = graph().operations[id];
    validate(graph(), operation);
    for (const TensorId output : operation.outputs) knowledge_[output].producer = id;
    if (!operation.is_opaque()) learn_from(operation);
  }
}

Knowledge TrackingBuilder::knowledge(TensorId id) {
  catch_up();
  return knowledge_[id];
}

const Operation* TrackingBuilder::producer(TensorId id) {
  const std::optional<OperationId> found = knowledge(id).producer;
  return found ? &graph().operations[*found] : nullptr;
}

void TrackingBuilder::set_shape(TensorId id, const Shape& shape, bool is_exact) {
  graph().tensors[id].shape = shape;
  knowledge_[id].rank = shape.size();
  knowledge_[id].is_exact = is_exact || shape.empty();
}

void TrackingBuilder::set_rank(TensorId id, Rank rank) {
  catch_up();
  if (rank) set_shape(id, Shape::filled(*rank, 1), false);
}

void TrackingBuilder::suggest_shape(TensorId id, const Shape& shape) {
  const Knowledge known = knowledge(id);
  // Writers declare an unknown shape as an empty one often enough that a scalar is not believed.
  if (known.is_exact || shape.empty() || known.rank.value_or(shape.size()) != shape.size()) return;
  set_shape(id, shape, false);
}

bool TrackingBuilder::infer_exactly(const Operation& operation) {
  const auto is_exact = [&](TensorId id) { return id == kAbsent || knowledge_[id].is_exact; };
  if (!std::ranges::all_of(operation.inputs, is_exact) ||
      !has_constant_shape_operands(graph(), operation)) {
    return false;
  }
  try {
    infer_outputs(graph(), operation);
  } catch (const Error&) {
    return false;  // it may be in a branch that is never taken; if not, the verifier reports it
  }
  for (const TensorId id : operation.outputs) set_shape(id, graph().tensors[id].shape, true);
  return true;
}

void TrackingBuilder::learn_from(const Operation& operation) {
  const bool is_static = std::ranges::all_of(
      operation.inputs, [&](TensorId id) { return id == kAbsent || knowledge_[id].is_static; });
  // A branch may hold shape arithmetic that is valid only where it is taken.
  const bool may_fold =
      operation.as<ShapeOf>() != nullptr
          ? depth() == 0
          : std::ranges::none_of(operation.inputs, [&](TensorId id) { return is_kept(id); });
  if (infer_exactly(operation)) {
    if (may_fold) fold_list(graph(), operation);
  } else {
    for (size_t i = 0; i < operation.outputs.size(); ++i) {
      const Outline outline = outline_of(graph(), knowledge_, operation, i);
      if (outline.shape) set_shape(operation.outputs[i], *outline.shape, outline.is_exact);
    }
  }
  for (const TensorId id : operation.outputs) {
    knowledge_[id].is_static = is_static || graph().tensors[id].is_constant();
  }
}

void TrackingBuilder::remove_folded() {
  catch_up();
  for (Operation& operation : std::exchange(graph().operations, {})) {
    const bool is_folded =
        !operation.outputs.empty() && graph().tensors[operation.outputs[0]].is_constant();
    if (!is_folded) graph().operations.add(std::move(operation));
  }
}

}  // namespace plait
