#include "train/batching.h"

#include "train/exact.h"

namespace plait::train {
namespace {

Shape times(Shape shape, int64_t copies) {
  if (shape.empty()) return {copies};
  shape[0] *= copies;
  return shape;
}

// An operation in the shapes of one copy, and which of its inputs hold several.
class BatchedNode : public Node {
 public:
  BatchedNode(const Graph& graph, const Operation& operation, const Values& inputs)
      : Node(graph.node(operation)), operation_(operation), inputs_(inputs) {}

  bool is_batched(size_t i) const { return has_input(i) && dims(inputs_[i]) != input(i).shape; }
  bool has_batches(size_t first = 0) const {
    for (size_t i = first; i < input_count(); ++i) {
      if (is_batched(i)) return true;
    }
    return false;
  }

  // Whether it can take the copies together, as one longer first axis.
  bool keeps_copies_apart() const {
    if (operation_.is_one_of<Binary, Compare>()) return broadcasts_apart(1);
    if (const auto* select = operation_.as<Select>()) {
      return !select->picks_rows && broadcasts_apart(1);
    }
    if (operation_.is_one_of<BatchMatMul>()) return broadcasts_apart(3);
    if (const auto* attention = operation_.as<Attention>()) {
      return !has_input(Attention::kKeyCounts) && !has_input(Attention::kPositions) &&
             broadcasts_apart(attention->groups_heads ? 4 : 3);
    }
    if (const auto* concat = operation_.as<Concat>()) {
      for (size_t i = 0; i < input_count(); ++i) {
        if (!is_batched(i)) return false;
      }
      return !is_first(concat->axis);
    }
    if (const auto* gather = operation_.as<Gather>(); gather != nullptr && !is_batched(0)) {
      return gather->takes_rows() && input(1).rank() > 0;
    }
    return !has_batches(1) && input().rank() > 0 && !input().quantization.per_channel() &&
           !output().quantization.per_channel() && leaves_first_axis();
  }

 private:
  bool is_first(int64_t axis) const { return resolve_axis(axis, input().rank()) == 0; }

  bool broadcasts_apart(size_t least_rank) const {
    const Shape& result = output().shape;
    if (result.size() < least_rank) return false;
    for (size_t i = 0; i < input_count(); ++i) {
      const bool spans = has_input(i) && input(i).rank() == result.size();
      if (is_batched(i) ? !spans || input(i).shape[0] != result[0]
                        : spans && input(i).shape[0] != 1) {
        return false;
      }
    }
    return true;
  }

  bool leaves_first_axis() const {
    if (operation_.is_one_of<Softmax, Normalize, LayerNorm, LocalResponse, FullyConnected>()) {
      return input().rank() > 1;
    }
    if (operation_.is_one_of<Reduce>()) return (Reduce::axes(*this) & 1) == 0;
    if (operation_.is_one_of<Transpose, Cut>()) {
      return is_first(integer(1)) == operation_.is_one_of<Transpose>();
    }
    if (operation_.is_one_of<Pad, MirrorPad, EdgePad>()) {
      return Pad::before(*this, 0) == 0 && Pad::after(*this, 0) == 0;
    }
    if (const auto* gather = operation_.as<Gather>()) {
      return gather->batch_axes == 0 && !is_first(gather->axis);
    }
    return operation_.is_one_of<Unary, Convert, Cast, Conv, TransposeConv, Conv3D, Pool, Resize,
                                ResizeNearest, SpaceToDepth>();
  }

  const Operation& operation_;
  const Values& inputs_;
};

class Applier {
 public:
  Applier(const Graph& graph, GraphBuilder& builder, int64_t copies)
      : graph_(graph), builder_(builder), copies_(copies), values_(graph.tensors.size()) {}

  Values outputs_for(const Values& inputs) {
    for (size_t i = 0; i < inputs.size(); ++i) values_[graph_.inputs[i]] = inputs[i];
    for (const Operation& operation : graph_.operations) {
      if (!operation.origins.empty()) builder_.set_origin(operation.origins[0]);
      const Values results = apply(operation, found(operation.inputs));
      for (size_t i = 0; i < results.size(); ++i) values_[operation.outputs[i]] = results[i];
    }
    return found(graph_.outputs);
  }

 private:
  // Constants are taken over as they are met.
  Values found(std::span<const TensorId> ids) {
    Values values;
    for (const TensorId id : ids) {
      if (id != kAbsent && !values_[id]) {
        values_[id] = {builder_, builder_.graph().tensors.add(graph_.tensors[id])};
      }
      values.push_back(id != kAbsent ? values_[id] : Value());
    }
    return values;
  }

  Values apply(const Operation& operation, Values inputs) {
    const BatchedNode node(graph_, operation, inputs);
    if (!node.has_batches()) return repeated(operation, graph_, inputs);
    const Shape whole = times(node.output().shape, copies_);
    if (operation.is_one_of<Reshape>()) {
      return {emit_like(node.output(), Reshape{}, {inputs[0], list_of(inputs[0], whole)})};
    }
    if (!node.keeps_copies_apart()) return for_each_copy(operation, node, inputs);
    if (operation.is_one_of<TransposeConv>() && node.has_input(3)) {
      inputs[3] = list_of(inputs[0], whole);
    }
    return repeated(operation, graph_, inputs);
  }

  Values for_each_copy(const Operation& operation, const BatchedNode& node, const Values& inputs) {
    std::vector<Values> operands(copies_, inputs);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!node.is_batched(i)) continue;
      const Values parts = equal_parts(inputs[i], 0, copies_);
      for (int64_t k = 0; k < copies_; ++k)
        operands[k][i] = in_shape(parts[k], node.input(i).shape);
    }
    std::vector<Values> parts(node.output_count());
    for (const Values& each : operands) {
      const Values results = repeated(operation, graph_, each);
      for (size_t i = 0; i < results.size(); ++i) {
        parts[i].push_back(in_shape(results[i], times(node.output(i).shape, 1)));
      }
    }
    Values results;
    for (const Values& each : parts) results.push_back(joined(each));
    return results;
  }

  const Graph& graph_;
  GraphBuilder& builder_;
  int64_t copies_;
  IdVector<TensorId, Value> values_;
};

}  // namespace

Values applied(const Graph& graph, GraphBuilder& builder, const Values& inputs, int64_t copies) {
  return Applier(graph, builder, copies).outputs_for(inputs);
}

}  // namespace plait::train
