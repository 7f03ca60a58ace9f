// Operations that treat each element alone: arithmetic, logic and changes of type.
#include "compat/nnapi/translate/operands.h"
#include "compat/nnapi/translate/translators.h"
#include "graph/composites.h"

namespace plait::nnapi {
namespace {

template <Unary::Kind kKind>
void unary(Context& op) {
  op.emit(Unary{kKind}, {op.input()});
}

void clamp_to(Context& op, Activation range) { op.emit(Unary{.activation = range}, {op.input()}); }

// ELU keeps the sign, so scaling what is negative afterwards scales its exponential part.
void elu_with_alpha(Context& op) {
  const Value plain = emit(Unary{Unary::Kind::elu}, {op.value()});
  op.emit(Unary{.kind = Unary::Kind::leaky_relu, .slope = op.real(1)}, {plain.id()});
}

template <Binary::Kind kKind>
void binary(Context& op) {
  op.emit(Binary{kKind}, op.inputs(0, 2));
}

// It rounds down. NNAPI wants a run to survive a divisor of zero, and the quotient is then zero.
void divide_integers(Context& op) {
  const Value zero = op.value(1).like(0);
  const Value is_zero = equal(op.value(1), zero);
  const Value divisor = where(is_zero, zero.like(1), op.value(1));
  const Value quotient = emit(Binary{Binary::Kind::floor_divide}, {op.value(0), divisor});
  emit_into(op.output_value(), Select{}, {is_zero, zero, quotient});
}

template <Binary::Kind kKind>
void arithmetic(Context& op) {
  const bool on_integers = op.operand(0).code == ANEURALNETWORKS_TENSOR_INT32;
  expect(!on_integers || op.fused(2).is_identity(), "has an activation on integers");
  if (on_integers && kKind == Binary::Kind::divide) return divide_integers(op);
  op.emit(Binary{kKind, op.fused(2)}, op.inputs(0, 2));
}

// a > b is b < a.
template <Compare::Kind kKind, bool kSwapped = false>
void compare(Context& op) {
  op.emit(Compare{kKind}, {op.input(kSwapped ? 1 : 0), op.input(kSwapped ? 0 : 1)});
}

void negate_booleans(Context& op) { add_logical_not(op.value(), op.output_value()); }

void select_values(Context& op) { add_select(Select{}, op.values(0, 3), op.output_value()); }

void convert(Context& op) { op.emit(Convert{}, {op.input()}); }

// Unlike the graph's Cast it saturates an integer, which is exact as a float64.
void cast(Context& op) {
  Value x = op.value();
  if (x.dtype() == DType::i32 && op.tensor(op.output()).is_quantized()) x = cast(x, DType::f64);
  emit_into(op.output_value(), Cast{}, {x});
}

constexpr Signature kOnFloats{"T > T", kFloats};
constexpr Signature kOnReals{"T > T", kReals};
constexpr Signature kOnSigned{"T > T", kFloats | kInt32};
constexpr Signature kComparison{"TT > B", kNumbers | kBool8};

constexpr Translator kElementwiseTranslators[] = {
    {"ABS", kOnSigned, unary<Unary::Kind::abs>},
    {"ADD", {"TT i > T", kNumbers}, arithmetic<Binary::Kind::add>},
    {"CAST", {"X > X"}, cast},
    {"DEQUANTIZE",
     {"T > F", kQuant8 | 1 << ANEURALNETWORKS_TENSOR_QUANT8_SYMM |
                   1 << ANEURALNETWORKS_TENSOR_QUANT8_SYMM_PER_CHANNEL},
     convert},
    {"DIV", {"TT i > T", kFloats | kInt32}, arithmetic<Binary::Kind::divide>},
    {"ELU", {"T f > T", kFloats}, elu_with_alpha},
    {"EQUAL", kComparison, compare<Compare::Kind::equal>},
    {"EXP", kOnFloats, unary<Unary::Kind::exp>},
    {"FLOOR", kOnFloats, unary<Unary::Kind::floor>},
    {"GREATER", kComparison, compare<Compare::Kind::less, true>},
    {"GREATER_EQUAL", kComparison, compare<Compare::Kind::less_equal, true>},
    {"HARD_SWISH", kOnReals, unary<Unary::Kind::hard_swish>},
    {"LESS", kComparison, compare<Compare::Kind::less>},
    {"LESS_EQUAL", kComparison, compare<Compare::Kind::less_equal>},
    {"LOG", kOnFloats, unary<Unary::Kind::log>},
    {"LOGICAL_AND", {"BB > B"}, binary<Binary::Kind::minimum>},
    {"LOGICAL_NOT", {"B > B"}, negate_booleans},
    {"LOGICAL_OR", {"BB > B"}, binary<Binary::Kind::maximum>},
    {"LOGISTIC", kOnReals, unary<Unary::Kind::logistic>},
    {"MAXIMUM", {"TT > T", kNumbers}, binary<Binary::Kind::maximum>},
    {"MINIMUM", {"TT > T", kNumbers}, binary<Binary::Kind::minimum>},
    {"MUL", {"TT i > T", kNumbers}, arithmetic<Binary::Kind::multiply>},
    {"NEG", kOnSigned, unary<Unary::Kind::negate>},
    {"NOT_EQUAL", kComparison, compare<Compare::Kind::not_equal>},
    {"POW", {"TT > T", kFloats}, binary<Binary::Kind::power>},
    {"PRELU", {"TT > T", kReals}, binary<Binary::Kind::prelu>},
    {"QUANTIZE", {"F > Q"}, convert},
    {"RELU", kOnReals, [](Context& op) { clamp_to(op, Activation::relu()); }},
    {"RELU1", kOnReals,
     [](Context& op) {
       clamp_to(op, {-1, 1});
     }},
    {"RELU6", kOnReals, [](Context& op) { clamp_to(op, Activation::relu6()); }},
    {"RSQRT", kOnFloats, unary<Unary::Kind::rsqrt>},
    {"SELECT", {"B TT > T", kNumbers}, select_values},
    {"SIN", kOnFloats, unary<Unary::Kind::sin>},
    {"SQRT", kOnFloats, unary<Unary::Kind::sqrt>},
    {"SUB", {"TT i > T", kNumbers}, arithmetic<Binary::Kind::subtract>},
    {"TANH", kOnReals, unary<Unary::Kind::tanh>},
};

}  // namespace

Translators elementwise_translators() { return kElementwiseTranslators; }

}  // namespace plait::nnapi
