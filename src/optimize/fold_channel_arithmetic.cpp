// A batch normalization is a factor and a term for each channel, and a bias is a term.

#include <limits>

#include "base/loose_float.h"
#include "graph/uses.h"
#include "optimize/formulas.h"

namespace plait {
namespace {

// A product with constant operands and a float32 result, and all that has been folded into it so
// far.
class ChannelFold {
 public:
  // Nothing if it is another operation.
  static std::optional<ChannelFold> of(const Graph& graph, const Operation& product) {
    const Node node = graph.node(product);
    const auto is_constant_float = [&](size_t i) {
      return node.input(i).is_constant() && node.input(i).dtype == DType::f32;
    };
    if (!product.is_product() && product.as<TransposeConv>() == nullptr) return std::nullopt;
    const bool takes_terms = node.input(1).is_constant() &&
                             (node.input(1).is_quantized() || node.input(1).blocks) &&
                             node.output().dtype == DType::f32;
    if ((!is_constant_float(1) && !takes_terms) || (node.has_input(2) && !is_constant_float(2)))
      return std::nullopt;
    const auto* conv = product.as<Conv>();
    const auto* dense = product.as<FullyConnected>();
    if (node.input(1).rank() != (dense != nullptr ? 2 : 4)) return std::nullopt;
    const size_t axis = dense != nullptr  ? dense->channel_axis()
                        : conv != nullptr ? conv->channel_axis()
                                          : 0;
    const AxisSplit weights = split_at(node.input(1).shape, axis);
    if (node.input(1).elements() == 0) return std::nullopt;
    if (node.has_input(2) && node.input(2).elements() != weights.length) return std::nullopt;
    return ChannelFold(node, weights, dense == nullptr ? 4 : dense->keep_dims ? 1 : 2);
  }

  // Takes on `result <kind> operand`, if it can.
  bool absorb(Binary::Kind kind, const Tensor& operand) {
    using enum Binary::Kind;
    const bool fits = operand.elements() == 1 || operand.elements() == weights_.length;
    if (!is_row_constant(operand) || !fits || operand.rank() > least_rank_) return false;
    const bool is_factor = kind == multiply || kind == divide;
    if (is_factor ? !takes_factors_ : kind != add && kind != subtract) return false;
    const std::span values(reinterpret_cast<const float*>(operand.constant.data()),
                           operand.elements());
    std::vector<double> factors = factors_;
    std::vector<double> terms = terms_;
    for (size_t i = 0; i < terms.size(); ++i) {
      const double value = values[i % values.size()];
      const double factor = kind == multiply ? value : kind == divide ? 1 / value : 1;
      factors[i] *= factor;
      terms[i] = terms[i] * factor + (kind == add ? value : kind == subtract ? -value : 0);
      if (!is_tame(factor, terms_[i]) || !is_tame(factors[i], terms[i])) return false;
    }
    if (is_factor && overflows_a_weight(factors)) return false;
    factors_ = std::move(factors);
    terms_ = std::move(terms);
    return true;
  }

  void apply(Graph& graph, Operation& product, const MemoryBudget& memory) const {
    ChargedBytes bias = memory.allocate(terms_.size() * sizeof(float), "a folded constant");
    std::ranges::copy(terms_, reinterpret_cast<float*>(bias.data()));
    product.inputs.resize(std::max<size_t>(3, product.inputs.size()));
    product.inputs[2] = graph.tensors.add(
        {.name = "bias", .shape = {weights_.length}, .constant = std::move(bias).share()});
    if (std::ranges::count(factors_, 1.0) == weights_.length) return;
    product.inputs[1] = graph.tensors.add(scaled(graph.tensors[product.inputs[1]], memory));
  }

 private:
  ChannelFold(const Node& node, AxisSplit weights, size_t least_rank)
      : stored_(node.input(1).constant),
        weights_(weights),
        least_rank_(least_rank),
        takes_factors_(node.input(1).dtype == DType::f32),
        factors_(weights.length, 1),
        terms_(weights.length) {
    if (!node.has_input(2)) return;
    std::copy_n(reinterpret_cast<const float*>(node.input(2).constant.data()), weights.length,
                terms_.begin());
  }

  bool overflows_a_weight(const std::vector<double>& factors) const {
    const double largest =
        std::abs(std::ranges::max(factors, {}, [](double x) { return std::abs(x); }));
    if (largest <= 1) return false;
    const auto limit = static_cast<float>(std::numeric_limits<float>::max() / largest / 2);
    int overflows = 0;  // a sum, so that the loop is vectorized
    for (const float weight : std::span(reinterpret_cast<const LooseFloat*>(stored_.data()),
                                        stored_.size() / sizeof(float))) {
      overflows += int{std::abs(weight) > limit};
    }
    return overflows > 0;
  }

  // A larger factor could undo an overflow or an underflow before it.
  static bool is_tame(double factor, double term) {
    return std::abs(factor) <= 0x1p24 && std::abs(term) <= kLargestMovedTerm;
  }

  Tensor scaled(Tensor weights, const MemoryBudget& memory) const {
    ChargedBytes bytes = memory.allocate(weights.bytes(), "a folded constant");
    const auto* from = reinterpret_cast<const LooseFloat*>(weights.constant.data());
    auto* to = reinterpret_cast<float*>(bytes.data());
    for (int64_t outer = 0; outer < weights_.outer; ++outer) {
      for (const double factor : factors_) {
        for (int64_t i = 0; i < weights_.inner; ++i) *to++ = static_cast<float>(*from++ * factor);
      }
    }
    weights.constant.release_pages();
    weights.constant = std::move(bytes).share();
    return weights;
  }

  SharedBytes stored_;
  AxisSplit weights_;  // around their output channels
  size_t least_rank_;  // of the result, which an operand must not raise
  bool takes_factors_;
  std::vector<double> factors_;
  std::vector<double> terms_;
};

bool is_step_function(const Graph& graph, const Operation& operation) {
  if (const auto* unary = operation.as<Unary>()) return unary->makes_whole();
  if (const auto* binary = operation.as<Binary>()) {
    using enum Binary::Kind;
    return binary->kind == floor_divide || binary->kind == floor_modulo ||
           binary->kind == remainder;
  }
  return operation.as<Compare>() != nullptr ||
         (operation.as<Cast>() != nullptr && !is_float(graph.node(operation).output().dtype));
}

// The tensors that reach a step function through element-wise arithmetic and moves alone. A change
// in their last bit can move its result by a whole step: 82 / 41 is 2, but 82 * (1 / 41) is less.
IdVector<TensorId, bool> feeding_step_functions(const Graph& graph) {
  IdVector<TensorId, bool> feeds(graph.tensors.size());
  for (auto next = graph.operations.end(); next != graph.operations.begin();) {
    const Operation& operation = *--next;
    const bool passes_on = operation.is_one_of<Unary, Binary, Reshape, Transpose, Cast>() &&
                           feeds[operation.outputs[0]];
    if (!passes_on && !is_step_function(graph, operation)) continue;
    for (const TensorId input : operation.inputs) {
      if (input != kAbsent) feeds[input] = true;
    }
  }
  return feeds;
}

bool is_scaling(const Operation& operation) {
  const auto* binary = operation.as<Binary>();
  return binary != nullptr &&
         (binary->kind == Binary::Kind::multiply || binary->kind == Binary::Kind::divide);
}

// Whether the fold has taken on `next`, which reads the product's result.
bool absorb_reader(ChannelFold& fold, const Graph& graph, TensorId result, const Operation& next) {
  const auto* binary = next.as<Binary>();
  if (binary == nullptr) return false;
  const bool commutes = binary->kind == Binary::Kind::add || binary->kind == Binary::Kind::multiply;
  return (commutes || next.inputs[0] == result) &&
         fold.absorb(binary->kind, graph.tensors[other_input(next, result)]);
}

}  // namespace

Graph fold_channel_arithmetic(Graph graph, MayFold may_fold, const MemoryBudget& memory) {
  const Uses uses(graph);
  const IdVector<TensorId, bool> must_be_exact = feeding_step_functions(graph);
  auto operations = std::exchange(graph.operations, {});
  IdVector<OperationId, bool> folded(operations.size());
  for (const OperationId id : operations.ids()) {
    if (folded[id]) continue;
    Operation& product = operations[id];
    std::optional<ChannelFold> fold = ChannelFold::of(graph, product);
    bool has_folded = false;
    while (fold && product.applied_activation().is_identity()) {
      const auto reader = uses.sole_reader(product.outputs[0]);
      if (!reader || !may_fold(operations[*reader], product)) break;
      const Operation& next = operations[*reader];
      if (must_be_exact[product.outputs[0]] && is_scaling(next)) break;
      if (!absorb_reader(*fold, graph, product.outputs[0], next)) break;
      *product.activation() = next.applied_activation();
      product.outputs = next.outputs;
      product.adopt_origins(next);
      folded[*reader] = has_folded = true;
    }
    if (has_folded) fold->apply(graph, product, memory);
    graph.operations.add(std::move(product));
  }
  return graph;
}

}  // namespace plait
