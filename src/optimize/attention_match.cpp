#include "optimize/attention_match.h"

#include <cmath>

#include "optimize/formulas.h"
#include "optimize/permutation.h"
#include "optimize/symbolic_rules.h"

namespace plait {
namespace {

// How many operations may lie between the first product and the softmax.
constexpr int kLongestScorePath = 8;

class AttentionMatcher {
 public:
  AttentionMatcher(const Graph& graph, const Uses& uses, const SymbolicShapes& known)
      : graph_(graph), uses_(uses), known_(known) {}

  std::optional<AttentionMatch> around(OperationId softmax) {
    std::optional<Path> path = path_to_scores(operation(softmax).inputs[0]);
    if (!path) return std::nullopt;
    path->push_back(softmax);
    TensorId weights = after_nan_guard(result_of(softmax));
    for (auto next = uses_.sole_reader(weights); next && operation(*next).is_one_of<Reshape>();
         next = uses_.sole_reader(weights)) {
      weights = result_of(path->emplace_back(*next));
    }
    take_first_product(path->front());
    for (size_t i = 1; i < path->size(); ++i) {
      if (!take_change((*path)[i], result_of((*path)[i - 1]))) return std::nullopt;
    }
    found_.parts.insert(path->begin(), path->end());
    if (!take_second_product(weights) || !std::isnormal(static_cast<float>(scale_))) {
      return std::nullopt;
    }
    found_.op.scale = static_cast<float>(scale_);
    if (!settle_heads()) return std::nullopt;
    for (const size_t i : {Attention::kKeys, Attention::kValues}) take_repeated_heads(i);
    for (size_t i = 0; i < found_.op.masks.size(); ++i) take_cut(i);
    return found_;
  }

 private:
  using Path = std::vector<OperationId>;
  using Operand = AttentionMatch::Operand;

  const Operation& operation(OperationId id) const { return graph_.operations[id]; }
  TensorId result_of(OperationId id) const { return operation(id).outputs[0]; }

  // Only if the tensor can be done away with.
  std::optional<OperationId> writer(TensorId id) const {
    return uses_.sole_reader(id) ? uses_.producer(id) : std::nullopt;
  }
  template <class Op>
  std::optional<OperationId> writer_if(TensorId id) const {
    const std::optional<OperationId> found = writer(id);
    return found && operation(*found).as<Op>() != nullptr ? found : std::nullopt;
  }

  bool is_float_product(OperationId id) const {
    const Node node = graph_.node(operation(id));
    const auto* op = operation(id).as<BatchMatMul>();
    return op != nullptr && !op->transpose_a && node.input(0).dtype == DType::f32 &&
           node.input(1).dtype == DType::f32;
  }

  // A constant of one element, unless it would give `other` more axes. That is at least a matrix.
  std::optional<float> number_beside(TensorId id, TensorId other) const {
    const Tensor& tensor = graph_.tensors[id];
    const size_t rank = known_.shape(other).value_or(Lengths(2)).size();
    if (!tensor.is_constant() || tensor.elements() != 1 || tensor.rank() > rank)
      return std::nullopt;
    return element_as<float>(tensor.dtype, tensor.constant.data(), 0);
  }

  // By what constant the operation multiplies x.
  std::optional<double> factor_on(TensorId x, const Operation& scaling) const {
    const bool multiplies = is_plain<Binary>(scaling, Binary::Kind::multiply);
    const bool divides = is_plain<Binary>(scaling, Binary::Kind::divide) && scaling.inputs[0] == x;
    const auto number =
        multiplies || divides ? number_beside(other_input(scaling, x), x) : std::nullopt;
    if (!number || !std::isnormal(*number)) return std::nullopt;
    return multiplies ? *number : 1.0 / *number;
  }

  // From a product to the writer of this tensor.
  std::optional<Path> path_to_scores(TensorId id, int steps = kLongestScorePath) const {
    const std::optional<OperationId> last = steps > 0 ? writer(id) : std::nullopt;
    if (!last || graph_.tensors[id].dtype != DType::f32) return std::nullopt;
    if (is_float_product(*last)) return Path{*last};
    if (!operation(*last).is_one_of<Reshape, Binary, Select>()) return std::nullopt;
    for (const TensorId input : operation(*last).inputs) {
      std::optional<Path> path = input != kAbsent ? path_to_scores(input, steps - 1) : std::nullopt;
      if (!path) continue;
      path->push_back(*last);
      return path;
    }
    return std::nullopt;
  }

  // Looks for `weights != weights ? 0 : weights`.
  TensorId after_nan_guard(TensorId weights) {
    const std::vector<OperationId>& readers = uses_.readers(weights);
    if (readers.size() != 3 || readers[0] != readers[1] || uses_.is_output(weights)) return weights;
    const auto* test = operation(readers[0]).as<Compare>();
    const Operation& choice = operation(readers[2]);
    if (test == nullptr || test->kind != Compare::Kind::not_equal || !is_plain_choice(choice) ||
        uses_.sole_reader(result_of(readers[0])) != readers[2] || choice.inputs[2] != weights ||
        number_beside(choice.inputs[1], weights) != 0.0F) {
      return weights;
    }
    found_.op.zeroes = Attention::Zeroes::nan_weights;
    found_.parts.insert({readers[0], readers[2]});
    return choice.outputs[0];
  }

  // TFLite's first SELECT picks rows only with a condition of one axis.
  bool is_plain_choice(const Operation& choice) const {
    const auto* select = choice.as<Select>();
    return select != nullptr &&
           (!select->picks_rows || known_.shape(choice.inputs[0]).value_or(Lengths(1)).size() != 1);
  }

  // A factor that grows its operand may overflow there, so it stays where the model has it.
  bool take_scale(TensorId& x) {
    const std::optional<OperationId> id = writer_if<Binary>(x);
    if (!id) return false;
    for (const TensorId input : operation(*id).inputs) {
      const std::optional<double> factor = factor_on(input, operation(*id));
      if (!factor || std::abs(*factor) > 1) continue;
      scale_ *= *factor;
      found_.parts.insert(*id);
      x = input;
      return true;
    }
    return false;
  }

  bool take_transposition(TensorId& x, bool& is_transposed) {
    const std::optional<OperationId> id = writer_if<Transpose>(x);
    auto order = id ? listed_permutation(graph_.node(operation(*id)).input(1)) : std::nullopt;
    if (!order || order->size() < 2) return false;
    std::swap(order->back(), (*order)[order->size() - 2]);
    if (!is_identity(*order)) return false;
    is_transposed = !is_transposed;
    found_.parts.insert(*id);
    x = operation(*id).inputs[0];
    return true;
  }

  void take_first_product(OperationId id) {
    TensorId queries = operation(id).inputs[0];
    TensorId keys = operation(id).inputs[1];
    found_.op.transposed_keys = !operation(id).as<BatchMatMul>()->transpose_b;
    take_scale(queries);
    while (take_scale(keys) || take_transposition(keys, found_.op.transposed_keys)) {
    }
    scores_ = known_.shape(result_of(id));
    found_.operands = {{queries, scores_}, {keys, scores_}, {}};
  }

  // Takes one operation on the way from the scores to the weights.
  bool take_change(OperationId id, TensorId scores) {
    using Kind = Attention::Mask::Kind;
    const Operation& change = operation(id);
    if (change.as<Reshape>() != nullptr) return take_regrouping(change);
    const auto* softmax = change.as<Softmax>();
    if (softmax != nullptr && softmax->beta == 1) return true;
    if (const auto factor = softmax != nullptr ? softmax->beta : factor_on(scores, change)) {
      scale_ *= *factor;
      return found_.op.masks.empty();
    }
    if (is_plain<Binary>(change, Binary::Kind::add))
      return take_mask(other_input(change, scores), {});
    if (is_plain<Binary>(change, Binary::Kind::subtract) && change.inputs[0] == scores) {
      return take_mask(change.inputs[1], {}, /*is_subtracted=*/true);
    }
    if (!is_plain_choice(change)) return false;
    const bool keeps = change.inputs[1] == scores;
    const std::optional<float> fill = number_beside(change.inputs[keeps ? 2 : 1], scores);
    return fill && take_mask(change.inputs[0], {keeps ? Kind::keeps : Kind::hides, *fill});
  }

  bool take_mask(TensorId mask, Attention::Mask how, bool is_subtracted = false) {
    if (found_.op.masks.size() == Attention::kMostMasks) return false;
    found_.op.masks.push_back(how);
    found_.operands.push_back({.tensor = mask, .scores = scores_, .is_subtracted = is_subtracted});
    return true;
  }

  // The reshape must provably keep the matrices and their count. That also shows that no mask
  // before it has broadcast the scores to more than they were.
  bool take_regrouping(const Operation& reshape) {
    const auto regroups = [&](const std::optional<Lengths>& to) {
      return to && to->size() >= 2 && std::equal(to->end() - 2, to->end(), scores_->end() - 2) &&
             product(*to) && product(*to) == product(*scores_);
    };
    if (!scores_) return false;
    std::optional<Lengths> to = known_.shape(reshape.outputs[0]);
    const Reshape::Kind kind = reshape.as<Reshape>()->kind;
    if (!regroups(to) &&
        (kind == Reshape::Kind::to_shape || kind == Reshape::Kind::to_shape_keeping)) {
      to = listed_by(reshape);
    }
    if (!regroups(to)) return false;
    scores_ = to;
    return true;
  }

  // Square scores are a sequence's attention to itself. If that is empty, ONNX's rule for a 0 would
  // make rows out of the heads, which no exporter means. So their two lengths are taken as listed,
  // and must not be 0.
  std::optional<Lengths> listed_by(const Operation& reshape) {
    const std::optional<ShortList> list = known_.list(reshape.inputs[1]);
    if (!list || list->items.size() < 2) return std::nullopt;
    if (reshape.as<Reshape>()->kind == Reshape::Kind::to_shape) return list->lengths();
    ShortList kept{with_lengths_kept(known_, list->items, *scores_)};
    if (scores_->rbegin()[0] == scores_->rbegin()[1]) {
      std::copy_n(list->items.rbegin(), 2, kept.items.rbegin());
      found_.nonzero = scores_->back();
    }
    return kept.lengths();
  }

  bool take_second_product(TensorId weights) {
    const std::optional<OperationId> id = uses_.sole_reader(weights);
    if (!id || !is_float_product(*id) || operation(*id).inputs[0] != weights) return false;
    TensorId values = operation(*id).inputs[1];
    found_.last = *id;
    found_.op.transposed_values = operation(*id).as<BatchMatMul>()->transpose_b;
    take_transposition(values, found_.op.transposed_values);
    found_.operands[Attention::kValues] = {values, scores_};
    return true;
  }

  // Finds the operands that need regrouping. A mask without leading axes suits any grouping.
  bool settle_heads() {
    for (size_t i = 0; i < found_.operands.size(); ++i) {
      Operand& operand = found_.operands[i];
      const std::optional<Lengths> own = known_.shape(operand.tensor);
      const bool is_mask = i >= AttentionMatch::kMatrices;
      if (operand.scores == scores_ || (is_mask && own && own->size() <= 2)) continue;
      if (!own || !operand.scores || !scores_) return false;
      operand.heads.emplace(operand.scores->begin(), operand.scores->end() - 2);
      found_.heads.assign(scores_->begin(), scores_->end() - 2);
    }
    return true;
  }

  // A decoder cuts its mask to each layer's keys, and then turns it into numbers. Without the cut,
  // all layers can share one mask, and a new length changes none of their steps but the attention.
  void take_cut(size_t index) {
    Operand& operand = found_.operands[AttentionMatch::kMatrices + index];
    Operand uncut = operand;
    if (const auto id = writer_if<Select>(operand.tensor); id && is_plain_choice(operation(*id))) {
      const std::vector<TensorId>& inputs = operation(*id).inputs;
      const auto then = number_beside(inputs[1], inputs[0]);
      const auto otherwise = number_beside(inputs[2], inputs[0]);
      if (!then || !otherwise || graph_.tensors[operand.tensor].dtype != DType::f32) return;
      uncut.choices = {*then, *otherwise};
      uncut.tensor = inputs[0];
    }
    const std::optional<OperationId> slice = uses_.producer(uncut.tensor);
    if (operand.heads || !slice || !cuts_to_keys(operation(*slice))) return;
    uncut.tensor = operation(*slice).inputs[0];
    operand = uncut;
    found_.op.masks[index].is_cut = true;
  }

  bool cuts_to_keys(const Operation& slice) const {
    if (slice.as<SliceAxes>() == nullptr) return false;
    const Node node = graph_.node(slice);
    const auto is = [&](size_t input, const Length& length) {
      const std::optional<ShortList> list = known_.list(node.input_id(input));
      return list && list->items == PartialShape{length};
    };
    const int64_t rank = std::ssize(known_.shape(node.input_id()).value_or(Lengths()));
    const std::optional<Lengths> keys = known_.shape(found_.operands[Attention::kKeys].tensor);
    return keys && keys->size() >= 2 && is(SliceAxes::kBegins, {0}) &&
           is(SliceAxes::kEnds, keys->rbegin()[found_.op.transposed_keys ? 0 : 1]) &&
           (is(SliceAxes::kAxes, {-1}) || is(SliceAxes::kAxes, {rank - 1})) &&
           (!node.has_input(SliceAxes::kSteps) || is(SliceAxes::kSteps, {1}));
  }

  // Looks for [..., heads, 1, a, b], broadcast to [..., heads, n, a, b], and then reshaped to
  // [..., heads * n, a, b].
  void take_repeated_heads(size_t input) {
    Operand& operand = found_.operands[input];
    const auto merge = writer_if<Reshape>(operand.tensor);
    const auto repeat = merge ? writer_if<BroadcastTo>(operation(*merge).inputs[0]) : std::nullopt;
    const auto split = repeat ? writer_if<Reshape>(operation(*repeat).inputs[0]) : std::nullopt;
    if (!split || operand.heads || found_.operands[Attention::kQueries].heads) return;
    const TensorId source = operation(*split).inputs[0];
    const std::optional<Lengths> shape = known_.shape(source);
    const std::optional<Lengths> repeated = known_.shape(result_of(*repeat));
    const std::optional<Lengths> queries = known_.shape(found_.operands[0].tensor);
    if (!shape || shape->size() < 3 || !repeated || repeated->size() != shape->size() + 1 ||
        !queries || queries->size() < 3) {
      return;
    }
    const auto with_group = [&](const Length& group) {
      Lengths lengths = *shape;
      lengths.insert(lengths.end() - 2, group);
      return lengths;
    };
    const Length& group = repeated->rbegin()[2];
    const std::optional<Length> heads = product(Lengths{shape->rbegin()[2], group});
    if (heads != queries->rbegin()[2] || !is_shared_alike(input)) return;
    Lengths merged = *shape;
    merged.rbegin()[2] = queries->rbegin()[2];
    if (known_.shape(result_of(*split)) != with_group({1}) || repeated != with_group(group) ||
        known_.shape(operand.tensor) != merged) {
      return;
    }
    operand.tensor = source;
    found_.op.groups_heads = true;
    found_.parts.insert({*merge, *repeat, *split});
  }

  // Grouping applies to the keys and the values alike, so the other needs an axis of heads too.
  bool is_shared_alike(size_t input) const {
    const size_t other = input == Attention::kKeys ? Attention::kValues : Attention::kKeys;
    return known_.shape(found_.operands[other].tensor).value_or(Lengths()).size() >= 3;
  }

  const Graph& graph_;
  const Uses& uses_;
  const SymbolicShapes& known_;
  AttentionMatch found_{};
  double scale_ = 1;
  std::optional<Lengths> scores_;  // their shape so far
};

}  // namespace

std::optional<AttentionMatch> match_attention(const Graph& graph, const Uses& uses,
                                              const SymbolicShapes& known, OperationId softmax) {
  return AttentionMatcher(graph, uses, known).around(softmax);
}

}  // namespace plait
