#include "import/onnx/emitter.h"

#include "graph/infer.h"
#include "graph/limits.h"
#include "graph/verify.h"
#include "import/onnx/lists.h"
#include "import/onnx/quantization/fold.h"
#include "import/onnx/ranks.h"

namespace plait::onnx {

Emitter::Emitter(Emitter& outer, const Origin& origin)
    : model_(outer.model_), outer_(&outer), depth_(outer.depth_ + 1) {
  builder_.set_origin(origin);
}

TensorId Emitter::add_constant(Tensor tensor) { return graph_.tensors.add(std::move(tensor)); }

TensorId Emitter::add_tensor(Tensor tensor, Knowledge knowledge) {
  if (knowledge.rank && *knowledge.rank != tensor.rank())
    tensor.shape = Shape::filled(*knowledge.rank, 1);
  const TensorId id = graph_.tensors.add(std::move(tensor));
  catch_up();
  knowledge_[id] = knowledge;
  return id;
}

TensorId Emitter::add_variable(Tensor initial) {
  model_.variables.push_back(std::move(initial));
  return builder_.integers(std::array{static_cast<int32_t>(model_.variables.size() - 1)});
}

void Emitter::count(const Tensor& added) {
  constexpr size_t kBytesPerScale = sizeof(float) + sizeof(int32_t);
  const size_t limit = (size_t{64} << 20) + 16 * model_.file_bytes;
  totals_.described_bytes += added.name.size() + added.quantization.scales.size() * kBytesPerScale;
  expect(totals_.described_bytes <= limit,
         "the file is damaged: its tensors' names and scales pass the limit of {} bytes", limit);
}

void Emitter::catch_up() {
  while (knowledge_.size() < graph_.tensors.size()) {
    const Tensor& added = graph_.tensors[TensorId(knowledge_.size())];
    count(added);
    knowledge_.add(added.is_constant() ? Knowledge{added.rank(), true, true} : Knowledge{});
  }
  while (seen_operations_ < graph_.operations.size()) {
    const OperationId id = OperationId(seen_operations_++);
    const Operation& operation = graph_.operations[id];
    check_operation_count(++totals_.operations);
    validate(graph_, operation);
    for (const TensorId output : operation.outputs) knowledge_[output].producer = id;
    if (!operation.is_opaque()) learn_from(operation);
  }
}

const Tensor& Emitter::tensor(TensorId id) {
  catch_up();
  return graph_.tensors[id];
}

Knowledge Emitter::knowledge(TensorId id) {
  catch_up();
  return knowledge_[id];
}

const Operation* Emitter::producer(TensorId id) {
  const std::optional<OperationId> found = knowledge(id).producer;
  return found ? &graph_.operations[*found] : nullptr;
}

void Emitter::set_shape(TensorId id, const Shape& shape, bool is_exact) {
  graph_.tensors[id].shape = shape;
  knowledge_[id].rank = shape.size();
  knowledge_[id].is_exact = is_exact || shape.empty();
}

void Emitter::set_rank(TensorId id, Rank rank) {
  catch_up();
  if (rank) set_shape(id, Shape::filled(*rank, 1), false);
}

void Emitter::suggest_shape(TensorId id, const Shape& shape) {
  const Knowledge known = knowledge(id);
  // Writers declare an unknown shape as an empty one often enough that a scalar is not believed.
  if (known.is_exact || shape.empty() || known.rank.value_or(shape.size()) != shape.size()) return;
  set_shape(id, shape, false);
}

bool Emitter::infer_exactly(const Operation& operation) {
  const auto is_exact = [&](TensorId id) { return id == kAbsent || knowledge_[id].is_exact; };
  if (!std::ranges::all_of(operation.inputs, is_exact) ||
      !has_constant_shape_operands(graph_, operation)) {
    return false;
  }
  try {
    infer_outputs(graph_, operation);
  } catch (const Error&) {
    return false;  // it may be in a branch that is never taken; if not, the verifier reports it
  }
  for (const TensorId id : operation.outputs) set_shape(id, graph_.tensors[id].shape, true);
  return true;
}

void Emitter::learn_from(const Operation& operation) {
  const bool is_static = std::ranges::all_of(
      operation.inputs, [&](TensorId id) { return id == kAbsent || knowledge_[id].is_static; });
  // A branch may hold shape arithmetic that is valid only where it is taken.
  const bool may_fold = depth_ == 0 || operation.as<ShapeOf>() == nullptr;
  if (infer_exactly(operation)) {
    if (may_fold) fold_list(graph_, operation);
  } else {
    for (size_t i = 0; i < operation.outputs.size(); ++i) {
      const Outline outline = outline_of(graph_, knowledge_, operation, i);
      if (outline.shape) set_shape(operation.outputs[i], *outline.shape, outline.is_exact);
    }
  }
  for (const TensorId id : operation.outputs) {
    knowledge_[id].is_static = is_static || graph_.tensors[id].is_constant();
  }
}

TensorId Emitter::capture(Emitter& owner, TensorId id) {
  if (&owner == this) return id;
  id = outer_->capture(owner, id);
  Tensor tensor = outer_->tensor(id);
  if (tensor.is_constant()) return add_constant(std::move(tensor));
  if (!captured_.contains(id)) {
    const Knowledge known = outer_->knowledge(id);
    tensor.fixed_axes.reset();
    captured_[id] = add_tensor(std::move(tensor), {known.rank, known.is_exact});
  }
  return captured_[id];
}

Graph Emitter::finish(std::vector<TensorId> inputs, std::vector<TensorId> outputs) {
  catch_up();
  for (Operation& operation : std::exchange(graph_.operations, {})) {
    const bool is_folded =
        !operation.outputs.empty() && graph_.tensors[operation.outputs[0]].is_constant();
    if (!is_folded) graph_.operations.add(std::move(operation));
  }
  graph_.inputs = std::move(inputs);
  graph_.outputs = std::move(outputs);
  return fold_quantization(std::move(graph_), std::move(dynamic_twins));
}

GraphId Emitter::finish_subgraph(std::vector<TensorId> inputs, std::vector<TensorId> outputs) {
  // Only a run gives the real shapes of what another graph passes in.
  for (const TensorId input : inputs) graph_.tensors[input].open_shape = true;
  return model_.graphs.add(finish(std::move(inputs), std::move(outputs)));
}

}  // namespace plait::onnx
