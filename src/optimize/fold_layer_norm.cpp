// Exports before opset 17 spell a layer normalization as about nine operations, and most spell an
// RMS normalization as six. The matched parts are left behind as dead code.

#include "graph/uses.h"
#include "optimize/formulas.h"
#include "optimize/optimize.h"

namespace plait {
namespace {

// With one element it would broadcast, which the fast back ends leave to `reference`.
bool is_vector_constant(const Tensor& tensor) {
  return is_row_constant(tensor) && tensor.rank() == 1 && tensor.elements() > 1;
}

// One attempt to see a normalization in an operation and those before it. Each method is asked what
// a tensor is, and answers kAbsent or false if it is something else.
class NormMatch {
 public:
  NormMatch(const Graph& graph, const Uses& uses) : graph_(graph), uses_(uses) {}

  // `deviations / root`, or `deviations * inverse`, with the inverse on that side.
  bool is_quotient(const Operation& last, size_t side) {
    const TensorId factor = last.inputs[side];
    const TensorId deviations = last.inputs[1 - side];
    const bool divides = is_plain<Binary>(last, divide) && side == 1;
    if (!divides && !is_plain<Binary>(last, multiply)) return false;
    const TensorId squares =
        squares_in(divides ? argument_of(factor, Unary::Kind::sqrt) : under_inverse_root(factor));
    if (base_of(squares) != deviations) return false;
    const TensorId x = centred(deviations);
    norm.centres = x != kAbsent;
    inputs = {norm.centres ? x : deviations};
    return true;
  }

  // Keras's `x * scale + (beta - mean * scale)`, where the scale is the inverse root times gamma.
  bool is_scale_and_shift(const Operation& last) {
    if (!is_plain<Binary>(last, add)) return false;
    const auto [x, scale] = operands_of(last.inputs[0], multiply);
    const auto [beta, shift] = operands_of(last.inputs[1], subtract);
    const auto [mean, same_scale] = operands_of(shift, multiply);
    const auto [inverse, gamma] = operands_of(scale, multiply);
    const TensorId squares = squares_in(under_inverse_root(inverse));
    if (squares == kAbsent || averaged(mean) != x || same_scale != scale) return false;
    const Pair ends{x, mean};
    inputs = {x, gamma, beta};
    return (operands_of(squares, squared_difference) == ends ||
            operands_of(base_of(squares), subtract) == ends) &&
           is_vector_constant(graph_.tensors[gamma]) && is_vector_constant(graph_.tensors[beta]);
  }

  LayerNorm norm;
  std::vector<TensorId> inputs;
  std::set<OperationId> parts;

 private:
  using enum Binary::Kind;
  using Pair = std::pair<TensorId, TensorId>;

  template <class Test>
  const Operation* producer_if(TensorId id, const Test& test) {
    const auto producer = id != kAbsent ? uses_.producer(id) : std::nullopt;
    if (!producer || !test(graph_.operations[*producer])) return nullptr;
    parts.insert(*producer);
    return &graph_.operations[*producer];
  }

  TensorId argument_of(TensorId id, Unary::Kind kind) {
    const auto* found = producer_if(id, [&](auto& each) { return is_plain<Unary>(each, kind); });
    return found != nullptr ? found->inputs[0] : kAbsent;
  }

  Pair operands_of(TensorId id, Binary::Kind kind) {
    const auto* found = producer_if(id, [&](auto& each) { return is_plain<Binary>(each, kind); });
    return found != nullptr ? Pair{found->inputs[0], found->inputs[1]} : Pair{kAbsent, kAbsent};
  }

  std::optional<float> scalar(TensorId id) const {
    return id != kAbsent ? scalar_in(graph_.tensors[id]) : std::nullopt;
  }

  // What it is the mean of, along the last axis.
  TensorId averaged(TensorId id) {
    const Operation* mean = producer_if(id, [&](const Operation& each) {
      const auto* reduce = each.as<Reduce>();
      const Node node = graph_.node(each);
      return reduce != nullptr && reduce->kind == Reduce::Kind::mean && reduce->keep_dims &&
             node.input(1).is_constant() && node.input(1).elements() == 1 && node.integer(1) == -1;
    });
    return mean != nullptr ? mean->inputs[0] : kAbsent;
  }

  TensorId base_of(TensorId square) {
    const auto [a, b] = operands_of(square, multiply);
    return a != kAbsent && a == b ? a : argument_of(square, Unary::Kind::square);
  }

  TensorId under_inverse_root(TensorId id) {
    const auto [one, root] = operands_of(id, divide);
    return scalar(one) == 1.0F ? argument_of(root, Unary::Kind::sqrt)
                               : argument_of(id, Unary::Kind::rsqrt);
  }

  // In `mean(squares) + epsilon`.
  TensorId squares_in(TensorId id) {
    auto [mean, epsilon] = operands_of(id, add);
    if (scalar(mean)) std::swap(mean, epsilon);
    const std::optional<float> value = scalar(epsilon);
    norm.epsilon = value.value_or(0);
    return value ? averaged(mean) : kAbsent;
  }

  // The x of `x - mean(x)`. If it is not that, nothing more becomes a part.
  TensorId centred(TensorId id) {
    const std::set<OperationId> before = parts;
    const auto [x, mean] = operands_of(id, subtract);
    if (x != kAbsent && averaged(mean) == x) return x;
    parts = before;
    return kAbsent;
  }

  const Graph& graph_;
  const Uses& uses_;
};

std::optional<NormMatch> match_norm(const Graph& graph, const Uses& uses, const Operation& last) {
  for (const size_t side : {1, 0}) {
    if (NormMatch match(graph, uses); match.is_quotient(last, side)) return match;
  }
  NormMatch match(graph, uses);
  return match.is_scale_and_shift(last) ? std::optional(match) : std::nullopt;
}

// A normalization followed by a gamma or a beta that it still has room for.
std::optional<NormMatch> match_operand(const Graph& graph, const Uses& uses,
                                       const Operation& last) {
  const bool scales = is_plain<Binary>(last, Binary::Kind::multiply);
  if (!scales && !is_plain<Binary>(last, Binary::Kind::add)) return std::nullopt;
  for (const TensorId normalized : last.inputs) {
    const auto producer = uses.producer(normalized);
    const TensorId operand = other_input(last, normalized);
    if (!producer || !uses.sole_reader(normalized)) continue;
    const Operation& before = graph.operations[*producer];
    const Node node = graph.node(before);
    if (before.as<LayerNorm>() == nullptr || node.has_input(2) || (scales && node.has_input(1)) ||
        !is_vector_constant(graph.tensors[operand])) {
      continue;
    }
    NormMatch match(graph, uses);
    match.norm = *before.as<LayerNorm>();
    match.inputs = {node.input_id(0), node.input_id(1), kAbsent};
    match.inputs[scales ? 1 : 2] = operand;
    match.parts = {*producer};
    return match;
  }
  return std::nullopt;
}

}  // namespace

Graph fold_layer_norm(Graph graph, MayFold may_fold) {
  const Uses uses(graph);
  for (Operation& operation : graph.operations) {
    for (const auto matcher : {match_norm, match_operand}) {
      if (operation.as<Binary>() == nullptr) break;
      if (graph.node(operation).output().dtype != DType::f32) break;
      const std::optional<NormMatch> match = matcher(graph, uses, operation);
      if (!match || !fold_parts(graph, match->parts, operation, may_fold)) continue;
      operation.attributes = match->norm;
      operation.inputs = match->inputs;
    }
  }
  return graph;
}

}  // namespace plait
