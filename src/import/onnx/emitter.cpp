#include "import/onnx/emitter.h"

#include "graph/limits.h"
#include "import/onnx/quantization/fold.h"

namespace plait::onnx {

Emitter::Emitter(Emitter& outer, const Origin& origin)
    : TrackingBuilder(own_graph), model_(outer.model_), outer_(&outer), depth_(outer.depth_ + 1) {
  set_origin(origin);
}

TensorId Emitter::add_variable(Tensor initial) {
  model_.variables.push_back(std::move(initial));
  return integers(std::array{static_cast<int32_t>(model_.variables.size() - 1)});
}

void Emitter::note_stored(TensorId id) {
  if (depth_ != 0 || widened(graph().tensors[id].dtype) != DType::f32) return;
  model_.stored_floats.push_back({id});
  if (keeps_stored_floats_) kept_.insert(id);
}

// It is nearly always among the last.
void Emitter::note_not_learnt(Value constant) {
  if (depth_ != 0) return;
  std::vector<StoredFloats>& all = model_.stored_floats;
  const auto found =
      std::ranges::find(all.rbegin(), all.rend(), constant.id(), &StoredFloats::tensor);
  if (found != all.rend()) all.erase(std::next(found).base());
}

void Emitter::count(const Tensor& added) {
  constexpr size_t kBytesPerScale = sizeof(float) + sizeof(int32_t);
  const size_t limit = (size_t{64} << 20) + 16 * model_.file_bytes;
  totals_.described_bytes += added.name.size() + added.quantization.scales.size() * kBytesPerScale;
  expect(totals_.described_bytes <= limit,
         "the file is damaged: its tensors' names and scales pass the limit of {} bytes", limit);
}

void Emitter::catch_up() {
  while (counted_tensors_ < graph().tensors.size())
    count(graph().tensors[TensorId(counted_tensors_++)]);
  const size_t operations = graph().operations.size();
  totals_.operations += operations - std::exchange(counted_operations_, operations);
  check_operation_count(totals_.operations);
  TrackingBuilder::catch_up();
}

TensorId Emitter::capture(GraphBuilder& owner, TensorId id) {
  if (&owner == this) return id;
  id = outer_->capture(owner, id);
  Tensor tensor = outer_->tensor(id);
  if (tensor.is_constant()) return graph().tensors.add(std::move(tensor));
  if (!captured_.contains(id)) {
    const Knowledge known = outer_->knowledge(id);
    tensor.fixed_axes.reset();
    captured_[id] = add_tensor(std::move(tensor), {known.rank, known.is_exact});
  }
  return captured_[id];
}

Graph Emitter::finish(std::vector<TensorId> inputs, std::vector<TensorId> outputs) {
  remove_folded();
  graph().inputs = std::move(inputs);
  graph().outputs = std::move(outputs);
  return fold_quantization(std::move(graph()), std::move(dynamic_twins));
}

GraphId Emitter::finish_subgraph(std::vector<TensorId> inputs, std::vector<TensorId> outputs) {
  // Only a run gives the real shapes of what another graph passes in.
  for (const TensorId input : inputs) graph().tensors[input].open_shape = true;
  return model_.graphs.add(finish(std::move(inputs), std::move(outputs)));
}

}  // namespace plait::onnx
