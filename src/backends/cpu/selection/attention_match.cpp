// Selection: which operations around a softmax make an FoundAttention.

#include <set>

#include "backends/cpu/drivers/attention.h"

namespace plait::cpu {
namespace {

// How many operations are followed in any direction.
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

  // Its last two axes, with the others broadcast to `batch`.
  StoredMatrices matrices(const Shape& batch) const {
    Coordinates full = Coordinates::filled(batch.size() + 2 - shape.size(), 0);
    for (size_t i = 0; i < shape.size(); ++i) full.push_back(shape[i] == 1 ? 0 : strides[i]);
    return {tensor, batch, full, full[batch.size()], full.back()};
  }
};

Shape batch_of(const Shape& matrices) { return {matrices.begin(), matrices.end() - 2}; }

class AttentionMatch {
 public:
  AttentionMatch(const Partition& partition, const std::set<OperationId>& available)
      : graph_(partition.graph), uses_(partition.uses), available_(available) {}

  std::optional<FoundAttention> around(OperationId softmax) {
    const Node node = node_of(softmax);
    if (node.input().dtype != DType::f32 || node.input().rank() < 2) return std::nullopt;
    const std::optional<Path> scores = path_to_scores(node.input_id());
    if (!scores) return std::nullopt;
    found_.operations = *scores;
    found_.operations.push_back(softmax);
    found_.beta = operation(softmax).as<Softmax>()->beta;
    if (!take_first_product(scores->front())) return std::nullopt;
    for (size_t i = 1; i < scores->size(); ++i) {
      const OperationId id = (*scores)[i];
      const TensorId before = result_of((*scores)[i - 1]);
      if (found_.changes.empty() && scaled_by(id) == before) {
        add_scale(id);
      } else if (!is_regrouping(id)) {
        add_change(id, before);
      }
    }
    const TensorId weights = after_regrouping(after_nan_guard(node.output_id()), found_.operations);
    if (!take_second_product(weights)) return std::nullopt;
    std::sort(found_.operations.begin() + 1, found_.operations.end());
    return found_;
  }

 private:
  const Operation& operation(OperationId id) const { return graph_.operations[id]; }
  Node node_of(OperationId id) const { return graph_.node(operation(id)); }
  TensorId result_of(OperationId id) const { return operation(id).outputs[0]; }
  const Shape& shape_of(TensorId id) const { return graph_.tensors[id].shape; }

  std::optional<OperationId> if_available(std::optional<OperationId> id) const {
    return id && available_.contains(*id) ? id : std::nullopt;
  }
  // Either only if the tensor can be done away with.
  std::optional<OperationId> reader(TensorId id) const {
    return if_available(uses_.sole_reader(id));
  }
  std::optional<OperationId> writer(TensorId id) const {
    return uses_.sole_reader(id) ? if_available(uses_.producer(id)) : std::nullopt;
  }

  // A reshape that leaves the matrices as they are.
  bool is_regrouping(OperationId id) const {
    if (operation(id).as<Reshape>() == nullptr) return false;
    const Shape& from = node_of(id).input().shape;
    const Shape& to = node_of(id).output().shape;
    return from.size() >= 2 && to.size() >= 2 &&
           std::equal(from.end() - 2, from.end(), to.end() - 2);
  }

  bool is_float_product(OperationId id) const {
    const Node node = node_of(id);
    return operation(id).as<BatchMatMul>() != nullptr && node.input(0).dtype == DType::f32 &&
           node.input(1).dtype == DType::f32 && node.input(0).elements() > 0;
  }

  bool can_change_scores(OperationId id, TensorId scores) const {
    const auto* select = operation(id).as<Select>();
    const bool is_elementwise =
        operation(id).as<Binary>() != nullptr || (select != nullptr && !select->picks_rows);
    return is_elementwise && shape_of(scores) == shape_of(result_of(id)) &&
           graph_.tensors[scores].dtype == DType::f32;
  }

  // From a product to the writer of this tensor.
  std::optional<Path> path_to_scores(TensorId id, int steps = kLongestPath) const {
    const std::optional<OperationId> last = steps > 0 ? writer(id) : std::nullopt;
    if (!last) return std::nullopt;
    if (is_float_product(*last)) return Path{*last};
    for (const TensorId input : operation(*last).inputs) {
      if (input == kAbsent) continue;
      if (is_regrouping(*last) ? input != operation(*last).inputs[0]
                               : !can_change_scores(*last, input)) {
        continue;
      }
      if (std::optional<Path> path = path_to_scores(input, steps - 1)) {
        path->push_back(*last);
        return path;
      }
    }
    return std::nullopt;
  }

  StridedView dense(TensorId id) const { return {id, shape_of(id), strides_of(shape_of(id))}; }

  // What the operation shrinks by one constant factor, or kAbsent. Any other factor could make the
  // keys overflow, so it stays where the model has it.
  TensorId scaled_by(OperationId id) const {
    const auto* binary = operation(id).as<Binary>();
    if (binary == nullptr || !binary->activation.is_identity()) return kAbsent;
    const bool multiplies = binary->kind == Binary::Kind::multiply;
    if (!multiplies && binary->kind != Binary::Kind::divide) return kAbsent;
    const Node node = node_of(id);
    if (node.input_id(0) == node.input_id(1)) return kAbsent;
    const size_t side = multiplies && node.input(1).elements() > 1 ? 1 : 0;
    const Tensor& number = node.input(1 - side);
    if (!number.is_constant() || number.elements() != 1) return kAbsent;
    const float size = std::abs(element_as<float>(number.dtype, number.constant.data(), 0));
    const bool shrinks = multiplies ? size <= 1 : size >= 1;
    return shrinks && node.input(side).shape == node.output().shape ? node.input_id(side) : kAbsent;
  }

  StridedView view_of(TensorId id, bool through_scales, int steps = kLongestPath) const {
    const std::optional<OperationId> last = steps > 0 ? writer(id) : std::nullopt;
    if (!last) return dense(id);
    const Node node = node_of(*last);
    const bool transposes = operation(*last).as<Transpose>() != nullptr;
    const bool moves = transposes || operation(*last).as<Reshape>() != nullptr;
    const TensorId source = moves ? node.input_id() : through_scales ? scaled_by(*last) : kAbsent;
    if (source == kAbsent) return dense(id);
    StridedView view = view_of(source, through_scales, steps - 1);
    view.path.push_back(*last);
    if (transposes) view.transpose(node.integers(1));
    return view.reshape(shape_of(id)) ? view : dense(id);
  }

  void add_scale(OperationId id) {
    ScoreChange& scale = found_.scales.emplace_back(ScoreChange{id});
    for (const TensorId input : operation(id).inputs) {
      scale.operands.push_back(input == scaled_by(id) ? StoredMatrices{} : StoredMatrices{input});
    }
  }

  StoredMatrices take_operand(const StridedView& view, const Shape& batch, bool transposed) {
    for (const OperationId id : view.path) {
      found_.operations.push_back(id);
      if (operation(id).as<Binary>() != nullptr) add_scale(id);
    }
    StoredMatrices matrices = view.matrices(batch);
    if (transposed) std::swap(matrices.row_stride, matrices.column_stride);
    return matrices;
  }

  void add_change(OperationId id, TensorId scores) {
    ScoreChange& change = found_.changes.emplace_back(ScoreChange{id});
    for (const TensorId input : operation(id).inputs) {
      change.operands.push_back(
          input == scores ? StoredMatrices{} : dense(input).matrices(batch_of(shape_of(scores))));
    }
  }

  bool take_first_product(OperationId id) {
    const BatchMatMul& op = *operation(id).as<BatchMatMul>();
    const Node node = node_of(id);
    if (op.transpose_a) return false;
    const BatchMatMul::Geometry sizes = op.geometry(node);
    found_.heads = product(sizes.batch);
    found_.rows = sizes.rows;
    found_.depth = sizes.depth;
    found_.length = sizes.columns;
    StridedView queries = view_of(node.input_id(0), true);
    if (sizes.depth > 1 && queries.strides.back() != 1) queries = dense(node.input_id(0));
    found_.queries = take_operand(queries, sizes.batch, false);
    found_.keys = take_operand(view_of(node.input_id(1), true), sizes.batch, op.transpose_b);
    return true;
  }

  // Looks for `weights != weights ? 0 : weights`.
  TensorId after_nan_guard(TensorId weights) {
    const std::vector<OperationId>& readers = uses_.readers(weights);
    if (readers.size() != 3 || readers[0] != readers[1] || uses_.is_output(weights)) return weights;
    const auto* test = operation(readers[0]).as<Compare>();
    const Node choice = node_of(readers[2]);
    if (test == nullptr || test->kind != Compare::Kind::not_equal || !if_available(readers[0]) ||
        reader(result_of(readers[0])) != readers[2] ||
        operation(readers[2]).as<Select>() == nullptr || choice.input_id(2) != weights) {
      return weights;
    }
    const Tensor& filler = choice.input(1);
    if (!filler.is_constant() || filler.elements() != 1 ||
        element_as<float>(filler.dtype, filler.constant.data(), 0) != 0) {
      return weights;
    }
    found_.zeroes_nan = true;
    found_.operations.insert(found_.operations.end(), {readers[0], readers[2]});
    return choice.output_id();
  }

  TensorId after_regrouping(TensorId id, Path& path) const {
    for (auto next = reader(id); next && is_regrouping(*next); next = reader(id)) {
      path.push_back(*next);
      id = result_of(*next);
    }
    return id;
  }

  bool take_second_product(TensorId weights) {
    const std::optional<OperationId> id = reader(weights);
    if (!id || !is_float_product(*id) || operation(*id).inputs[0] != weights) return false;
    const BatchMatMul& op = *operation(*id).as<BatchMatMul>();
    const Node node = node_of(*id);
    const BatchMatMul::Geometry sizes = op.geometry(node);
    if (op.transpose_a || product(sizes.batch) != found_.heads) return false;
    found_.operations.push_back(*id);
    found_.width = sizes.columns;
    found_.values = take_operand(view_of(node.input_id(1), false), sizes.batch, op.transpose_b);
    const StridedView results = destination_of(node.output_id());
    found_.results = take_operand(results, batch_of(results.shape), false);
    return true;
  }

  // Where the tensor goes, if a transposition that keeps its rows whole comes next.
  StridedView destination_of(TensorId id) const {
    Path path;
    const TensorId regrouped = after_regrouping(id, path);
    const std::optional<OperationId> next = reader(regrouped);
    if (!next || operation(*next).as<Transpose>() == nullptr) return dense(id);
    const Shape order = node_of(*next).integers(1);
    if (resolve_axis(order.back(), order.size()) != order.size() - 1) return dense(id);
    path.push_back(*next);
    StridedView view{result_of(*next), shape_of(regrouped), order, path};
    const Coordinates strides = strides_of(shape_of(view.tensor));
    for (size_t i = 0; i < order.size(); ++i) {
      view.strides[resolve_axis(order[i], order.size())] = strides[i];
    }
    return view;
  }

  const Graph& graph_;
  const Uses& uses_;
  const std::set<OperationId>& available_;
  FoundAttention found_{};
};

}  // namespace

Attentions::Attentions(const Partition& partition, std::span<const Group> groups) {
  std::set<OperationId> available;
  for (const Group& group : groups) {
    if (group.main == group.last()) available.insert(group.main);
  }
  for (const OperationId id : partition.operations) {
    if (partition.graph.operations[id].as<Softmax>() == nullptr) continue;
    std::optional<FoundAttention> found = AttentionMatch(partition, available).around(id);
    if (!found) continue;
    for (const OperationId taken : attentions_.emplace_back(std::move(*found)).operations) {
      available.erase(taken);
      members_.emplace(taken, &attentions_.back());
    }
  }
}

const FoundAttention* Attentions::containing(const Job& job) const {
  const auto member = members_.find(job.group.main);
  return member != members_.end() ? member->second : nullptr;
}

}  // namespace plait::cpu
