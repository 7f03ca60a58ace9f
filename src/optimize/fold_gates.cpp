// GELU and hard swish are x times a gate, and exporters spell them in every order that algebra
// allows. So they are not matched but worked out: each tensor that follows from one x and scalars
// is kept as `plain(x) + gated(x) * gate(x)`, with two polynomials, and compared with the known
// functions.

#include <map>
#include <numbers>

#include "graph/uses.h"
#include "optimize/formulas.h"
#include "optimize/optimize.h"

namespace plait {
namespace {

using Cubic = std::array<double, 4>;  // the constant term first

Cubic operator+(Cubic a, const Cubic& b) {
  for (size_t i = 0; i < a.size(); ++i) a[i] += b[i];
  return a;
}

// A product of higher degree is NaN, and so never equals anything.
Cubic operator*(const Cubic& a, const Cubic& b) {
  Cubic product{};
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < b.size(); ++j) {
      if (i + j < product.size()) {
        product[i + j] += a[i] * b[j];
      } else if (a[i] * b[j] != 0) {
        product[0] = std::numeric_limits<double>::quiet_NaN();
      }
    }
  }
  return product;
}

// To within the rounding of a few float32 constants.
bool is_near(const Cubic& actual, const Cubic& wanted) {
  return std::ranges::equal(
      actual, wanted, [](double a, double b) { return std::abs(a - b) <= 1e-6 * std::abs(b); });
}

struct GatedFunction {
  Unary::Kind kind;
  Cubic argument;  // of its gate: erf, tanh, or a clamp to [0, 1]
  Cubic plain;
  Cubic gated;
};

constexpr double kTanhSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr GatedFunction kGelu{Unary::Kind::gelu, {0, 1 / std::numbers::sqrt2}, {0, 0.5}, {0, 0.5}};
constexpr GatedFunction kGeluTanh{
    Unary::Kind::gelu_tanh, {0, kTanhSlope, 0, 0.044715 * kTanhSlope}, {0, 0.5}, {0, 0.5}};
constexpr GatedFunction kHardSwish{Unary::Kind::hard_swish, {0.5, 1.0 / 6}, {}, {0, 1}};

struct Formula {
  TensorId x = kAbsent;  // none in a constant
  Cubic plain{};
  Cubic gated{};
  const GatedFunction* gate = nullptr;
  std::set<OperationId> parts;

  bool is_tame() const {
    const auto is_small = [](double term) { return std::abs(term) <= kLargestMovedTerm; };
    return std::ranges::all_of(plain, is_small) && std::ranges::all_of(gated, is_small);
  }

  bool is_whole_function() const {
    return gate != nullptr && is_near(plain, gate->plain) && is_near(gated, gate->gated);
  }
};

using MaybeFormula = std::optional<Formula>;

// With no terms yet.
MaybeFormula joined(const Formula& a, const Formula& b) {
  constexpr size_t kMostParts = 16;
  if (a.x != kAbsent && b.x != kAbsent && a.x != b.x) return std::nullopt;
  if (a.gate != nullptr && b.gate != nullptr) return std::nullopt;
  Formula both{a.x != kAbsent ? a.x : b.x, {}, {}, a.gate != nullptr ? a.gate : b.gate, a.parts};
  both.parts.insert(b.parts.begin(), b.parts.end());
  return both.parts.size() < kMostParts ? MaybeFormula(both) : std::nullopt;
}

MaybeFormula combined(Binary::Kind kind, const Formula& a, Formula b) {
  MaybeFormula result = joined(a, b);
  if (!result) return std::nullopt;
  if (kind == Binary::Kind::divide && b.x == kAbsent) {
    b.plain[0] = 1 / b.plain[0];
    kind = Binary::Kind::multiply;
  }
  if (kind != Binary::Kind::add && kind != Binary::Kind::multiply) return std::nullopt;
  const bool adds = kind == Binary::Kind::add;
  result->plain = adds ? a.plain + b.plain : a.plain * b.plain;
  result->gated = adds ? a.gated + b.gated : a.plain * b.gated + a.gated * b.plain;
  return result;
}

// `height` times the function's gate, if the formula is `height` times that gate's argument.
MaybeFormula through_gate(const Formula& argument, const GatedFunction& gate, double height = 1) {
  if (argument.gate != nullptr || !is_near(argument.plain, gate.argument * Cubic{height})) {
    return std::nullopt;
  }
  return Formula{argument.x, {}, {height}, &gate, argument.parts};
}

class Algebra {
 public:
  explicit Algebra(const Graph& graph) : graph_(graph) {}

  MaybeFormula result_of(OperationId id) const {
    const Operation& operation = graph_.operations[id];
    MaybeFormula formula = before_activation(operation);
    if (const Activation clamp = operation.applied_activation(); formula && !clamp.is_identity()) {
      const bool is_ramp = clamp.min == 0 && std::isfinite(clamp.max);
      formula = is_ramp ? through_gate(*formula, kHardSwish, clamp.max) : std::nullopt;
    }
    if (formula) formula->parts.insert(id);
    return formula;
  }

  void remember(TensorId id, Formula formula) { formulas_.emplace(id, std::move(formula)); }

 private:
  Formula formula_of(TensorId id) const {
    if (const auto known = formulas_.find(id); known != formulas_.end()) return known->second;
    const std::optional<float> scalar = scalar_in(graph_.tensors[id]);
    return scalar ? Formula{kAbsent, {*scalar}} : Formula{id, {0, 1}};
  }

  MaybeFormula before_activation(const Operation& operation) const {
    const auto* unary = operation.as<Unary>();
    const auto* binary = operation.as<Binary>();
    if (unary == nullptr && binary == nullptr) return std::nullopt;
    if (graph_.node(operation).output().dtype != DType::f32) return std::nullopt;
    Formula a = formula_of(operation.inputs[0]);
    if (binary != nullptr) return combined(binary->kind, a, formula_of(operation.inputs[1]));
    switch (unary->kind) {
      case Unary::Kind::identity: return a;
      case Unary::Kind::square: return combined(Binary::Kind::multiply, a, a);
      case Unary::Kind::erf: return through_gate(a, kGelu);
      case Unary::Kind::tanh: return through_gate(a, kGeluTanh);
      default: return std::nullopt;
    }
  }

  const Graph& graph_;
  std::map<TensorId, Formula> formulas_;
};

// A tensor that `is_variable` is an x of its own, whatever it was computed from.
void fold_formulas(Graph& graph, MayFold may_fold, FunctionRef<bool(TensorId)> is_variable) {
  Algebra algebra(graph);
  for (const OperationId id : graph.operations.ids()) {
    MaybeFormula formula = algebra.result_of(id);
    if (!formula || !formula->is_tame()) continue;
    Operation& operation = graph.operations[id];
    if (!formula->is_whole_function()) {
      if (!is_variable(operation.outputs[0]))
        algebra.remember(operation.outputs[0], std::move(*formula));
      continue;
    }
    formula->parts.erase(id);
    if (!fold_parts(graph, formula->parts, operation, may_fold)) continue;
    operation.attributes = Unary{formula->gate->kind};
    operation.inputs = {formula->x};
  }
}

}  // namespace

// The other parts are left behind as dead code. A function of a * x + b is found the second time,
// by the fork that its argument makes.
Graph fold_gates(Graph graph, MayFold may_fold) {
  const Uses uses(graph);
  fold_formulas(graph, may_fold, [](TensorId /*id*/) { return false; });
  fold_formulas(graph, may_fold, [&](TensorId id) { return uses.readers(id).size() > 1; });
  return graph;
}

}  // namespace plait
