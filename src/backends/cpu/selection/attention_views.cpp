#include "backends/cpu/selection/attention_views.h"

namespace plait::cpu {
namespace {

// How many operations are followed back from an operand.
constexpr int kLongestPath = 8;

using Path = std::vector<OperationId>;

// A tensor as it lies in an earlier one, and the operations that this does away with.
struct StridedView {
  TensorId tensor;
  Shape shape;
  Coordinates strides;
  Path path;

  // As NumPy does it without a copy. False if it needs one.
  bool reshape(const Shape& wanted) {
    Coordinates result = Coordinates::filled(wanted.size(), 0);
    size_t from = shape.size();
    int64_t stride = 1;
    int64_t left = 1;  // elements in the run of evenly spaced ones that is being dealt out
    for (size_t to = wanted.size(); to-- > 0;) {
      while (left % wanted[to] != 0) {
        if (shape[--from] == 1) continue;
        if (left == 1) stride = strides[from];
        if (strides[from] != stride * left) return false;
        left *= shape[from];
      }
      result[to] = stride;
      stride *= wanted[to];
      left /= wanted[to];
    }
    shape = wanted;
    strides = result;
    return true;
  }

  void transpose(const Shape& order) {
    const StridedView before{tensor, shape, strides};
    for (size_t i = 0; i < order.size(); ++i) {
      const size_t axis = resolve_axis(order[i], order.size());
      shape[i] = before.shape[axis];
      strides[i] = before.strides[axis];
    }
  }

  void broadcast(const Shape& wanted) {
    Coordinates result = Coordinates::filled(wanted.size() - shape.size(), 0);
    for (size_t i = 0; i < shape.size(); ++i) result.push_back(shape[i] == 1 ? 0 : strides[i]);
    shape = wanted;
    strides = result;
  }

  bool has_adjacent_columns() const {
    return shape.empty() || shape.back() == 1 || strides.back() <= 1;
  }

  // An axis of length 1 gets the stride 0, so that it broadcasts.
  HeadMatrices matrices() const {
    StridedView full{tensor, shape, strides};
    full.broadcast(plait::broadcast(shape, {1, 1}));
    const size_t heads = full.shape.size() - 2;
    return {{full.shape.begin(), full.shape.begin() + heads},
            full.strides,
            full.strides[heads],
            full.strides.back()};
  }
};

int64_t matrix_elements(const Shape& shape) {
  return product(shape, std::max<size_t>(shape.size(), 2) - 2);
}

class ViewFinder {
 public:
  using Taken = std::map<OperationId, const FusedAttention*>;

  ViewFinder(const Partition& partition, const Taken& taken)
      : partition_(partition), graph_(partition.graph), taken_(taken) {}

  FusedAttention around(OperationId id) const {
    const Attention& op = *graph_.operations[id].as<Attention>();
    const Node node = node_of(id);
    const Shape batch = op.geometry(node).batch;
    FusedAttention fused{{id}};
    fused.inputs.reserve(node.input_count());
    const auto take = [&](const StridedView& view, const HeadMatrices& dense) {
      fused.operations.insert(fused.operations.end(), view.path.begin(), view.path.end());
      return StoredMatrices{view.tensor, dense, matrix_elements(view.shape), view.matrices()};
    };
    for (size_t i = 0; i < node.input_count(); ++i) {
      StoredMatrices& input = fused.inputs.emplace_back(StoredMatrices{node.input_id(i)});
      if (!node.has_input(i)) continue;
      input.dense = op.matrices(node, batch, i);
      if (i == Attention::kKeyCounts || i == Attention::kPositions) continue;
      input = take(source_of(node.input_id(i), i), input.dense);
      const bool is_transposed = (i == Attention::kKeys && op.transposed_keys) ||
                                 (i == Attention::kValues && op.transposed_values);
      if (is_transposed) std::swap(input.stored.row_stride, input.stored.column_stride);
    }
    fused.output = take(destination_of(node.output_id()), dense(node.output_id()).matrices());
    std::sort(fused.operations.begin() + 1, fused.operations.end());
    return fused;
  }

 private:
  const Operation& operation(OperationId id) const { return graph_.operations[id]; }
  Node node_of(OperationId id) const { return graph_.node(operation(id)); }
  const Shape& shape_of(TensorId id) const { return graph_.tensors[id].shape; }
  StridedView dense(TensorId id) const { return {id, shape_of(id), strides_of(shape_of(id))}; }

  std::optional<OperationId> if_free(std::optional<OperationId> id) const {
    return id && partition_.contains(*id) && !taken_.contains(*id) ? id : std::nullopt;
  }
  // Either only if the tensor can be done away with.
  std::optional<OperationId> reader(TensorId id) const {
    return if_free(partition_.uses.sole_reader(id));
  }
  std::optional<OperationId> writer(TensorId id) const {
    return partition_.uses.sole_reader(id) ? if_free(partition_.uses.producer(id)) : std::nullopt;
  }

  // A reshape that leaves the matrices as they are.
  bool is_regrouping(std::optional<OperationId> id) const {
    if (!id || operation(*id).as<Reshape>() == nullptr) return false;
    const Shape& from = node_of(*id).input().shape;
    const Shape& to = node_of(*id).output().shape;
    return from.size() >= 2 && to.size() >= 2 &&
           std::equal(from.end() - 2, from.end(), to.end() - 2);
  }

  StridedView view_of(TensorId id, int steps = kLongestPath) const {
    const std::optional<OperationId> last = steps > 0 ? writer(id) : std::nullopt;
    if (!last || !operation(*last).is_one_of<Transpose, Reshape, BroadcastTo>()) return dense(id);
    const Node node = node_of(*last);
    StridedView view = view_of(node.input_id(), steps - 1);
    view.path.push_back(*last);
    if (operation(*last).as<Transpose>() != nullptr) view.transpose(node.integers(1));
    if (operation(*last).as<BroadcastTo>() != nullptr) view.broadcast(shape_of(id));
    return view.reshape(shape_of(id)) ? view : dense(id);
  }

  // Heads are found by their number, so a regrouping needs no even strides.
  StridedView source_of(TensorId id, size_t input) const {
    const std::optional<OperationId> last = writer(id);
    const bool regroups = is_regrouping(last);
    StridedView view = view_of(regroups ? node_of(*last).input_id() : id);
    if (regroups) view.path.push_back(*last);
    return input < Attention::kFirstMask || view.has_adjacent_columns() ? view : dense(id);
  }

  // Where the tensor goes, if a transposition that keeps its rows whole comes next.
  StridedView destination_of(TensorId id) const {
    Path path;
    TensorId regrouped = id;
    while (is_regrouping(reader(regrouped))) {
      regrouped = node_of(path.emplace_back(*reader(regrouped))).output_id();
    }
    const std::optional<OperationId> next = reader(regrouped);
    if (!next || operation(*next).as<Transpose>() == nullptr) return dense(id);
    const Shape order = node_of(*next).integers(1);
    if (resolve_axis(order.back(), order.size()) != order.size() - 1) return dense(id);
    path.push_back(*next);
    StridedView view{node_of(*next).output_id(), shape_of(regrouped), order, path};
    const Coordinates strides = strides_of(shape_of(view.tensor));
    for (size_t i = 0; i < order.size(); ++i) {
      view.strides[resolve_axis(order[i], order.size())] = strides[i];
    }
    return view;
  }

  const Partition& partition_;
  const Graph& graph_;
  const Taken& taken_;
};

}  // namespace

Attentions::Attentions(const Partition& partition) {
  const ViewFinder finder(partition, members_);
  for (const OperationId id : partition.operations) {
    if (partition.graph.operations[id].as<Attention>() == nullptr) continue;
    for (const OperationId taken : attentions_.emplace_back(finder.around(id)).operations) {
      members_.emplace(taken, &attentions_.back());
    }
  }
}

const FusedAttention* Attentions::containing(const Job& job) const {
  const auto member = members_.find(job.group.main);
  return member != members_.end() ? member->second : nullptr;
}

}  // namespace plait::cpu
