// Operators that compute on each element alone: arithmetic, comparisons, logic and casts.

#include "import/onnx/tensors.h"
#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

template <Unary::Kind Kind>
void one_operand(Context& op) {
  op.give(unary(Kind, op.input()));
}

template <Binary::Kind Kind>
void two_operands(Context& op) {
  op.give(binary(Kind, op.input(0), op.input(1)));
}

Value combined(Binary::Kind kind, const Values& terms) {
  Value result = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) result = binary(kind, result, terms[i]);
  return result;
}

template <Binary::Kind Kind>
void any_operands(Context& op) {
  op.give(combined(Kind, op.inputs()));
}

void mean_of_operands(Context& op) {
  op.give(combined(Binary::Kind::add, op.inputs()) / static_cast<double>(op.input_count()));
}

// The operation that made `value`, if it is of that kind and has no activation.
template <class Op>
const Operation* made_by(Emitter& emitter, TensorId value, typename Op::Kind kind) {
  const Operation* producer = emitter.producer(value);
  const Op* op = producer != nullptr ? producer->as<Op>() : nullptr;
  return op != nullptr && op->kind == kind && producer->applied_activation().is_identity()
             ? producer
             : nullptr;
}

// The axis, if y is the logarithm of the sum of x's exponentials along one.
std::optional<int64_t> axis_of_log_sum_exp(Value y, Value x) {
  Emitter& emitter = emitter_of(y);
  const Operation* log = made_by<Unary>(emitter, y.id(), Unary::Kind::log);
  const Operation* sum =
      log != nullptr ? made_by<Reduce>(emitter, log->inputs[0], Reduce::Kind::sum) : nullptr;
  const Operation* exp =
      sum != nullptr ? made_by<Unary>(emitter, sum->inputs[0], Unary::Kind::exp) : nullptr;
  if (exp == nullptr || exp->inputs[0] != x.id() || !sum->as<Reduce>()->keep_dims)
    return std::nullopt;
  const std::optional<Integers> axes = Value(emitter, sum->inputs[1]).integers();
  return axes && axes->size() == 1 ? std::optional(axes->front()) : std::nullopt;
}

// A log-softmax that is spelt out becomes one operation: step by step, it would round the
// logarithm of a probability near 1 to zero.
void subtraction(Context& op) {
  const Value x = op.input(0);
  const std::optional<int64_t> axis = axis_of_log_sum_exp(op.input(1), x);
  if (!axis || x.rank().value_or(0) == 0) return op.give(x - op.input(1));
  op.give(along_last_axis(
      x, *axis, [](Value rows) { return emit(Normalize{Normalize::Kind::log_softmax}, {rows}); }));
}

// Before opset 13 it takes integers too.
void error_function(Context& op) {
  op.give(cast(unary(Unary::Kind::erf, as_reals(op.input())), op.input().dtype()));
}

void reciprocal(Context& op) { op.give(op.input().like(1) / op.input()); }

void modulo(Context& op) {
  op.give(binary(op.flag("fmod") ? Binary::Kind::remainder : Binary::Kind::floor_modulo,
                 op.input(0), op.input(1)));
}

// The exponent may have another type, and the result has the base's.
void power(Context& op) {
  const Value base = op.input(0);
  const Value exponent = op.input(1);
  const bool needs_reals = !is_float(base.dtype()) && is_float(exponent.dtype());
  const DType dtype = needs_reals ? DType::f64 : base.dtype();
  op.give(
      cast(binary(Binary::Kind::power, cast(base, dtype), cast(exponent, dtype)), base.dtype()));
}

void bitwise_not(Context& op) {
  const Value x = op.input();
  const IntegerRange range = range_of(x.dtype());
  op.give(binary(Binary::Kind::bitwise_xor, x,
                 x.like(range.min < 0 ? -1 : static_cast<double>(range.max))));
}

// A shift that is out of range is made as two that add up to the width.
void bit_shift(Context& op) {
  const bool goes_left = op.choice<bool>("direction", {"RIGHT", "LEFT"});
  const Binary::Kind kind = goes_left ? Binary::Kind::shift_left : Binary::Kind::shift_right;
  const Value x = op.input(0);
  const Value count = op.input(1);
  const Value most = count.like(static_cast<double>(8 * size_of(x.dtype()) - 1));
  const Value fits = equal(count, maximum(minimum(count, most), count.like(0)));
  op.give(where(fits, binary(kind, x, count), binary(kind, binary(kind, x, most), count.like(1))));
}

template <Compare::Kind Kind, bool Swapped = false>
void comparison(Context& op) {
  op.give(emit_as(DType::boolean, Compare{Kind},
                  {op.input(Swapped ? 1 : 0), op.input(Swapped ? 0 : 1)}));
}

void is_nan(Context& op) {
  op.give(emit_as(DType::boolean, Compare{Compare::Kind::not_equal}, {op.input(), op.input()}));
}

void is_infinite(Context& op) {
  const Value x = op.input();
  const bool positive = op.flag("detect_positive", true);
  const bool negative = op.flag("detect_negative", true);
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const double sought = positive ? kInfinity : negative ? -kInfinity : std::nan("");
  op.give(equal(positive && negative ? unary(Unary::Kind::abs, x) : x, x.like(sought)));
}

void negation(Context& op) { op.give(logical_not(op.input())); }
void choose(Context& op) { op.give(where(op.input(0), op.input(1), op.input(2))); }

void cast_to(Context& op, DType dtype) {
  op.ignore({"saturate", "round_mode"});  // they concern 8-bit floats
  op.give_stored(rounded_cast(op.stored_input(0), dtype));
}

void cast_to_named(Context& op) {
  cast_to(op, dtype_of(static_cast<ElementType>(op.integer("to"))));
}
void cast_like(Context& op) { cast_to(op, op.stored_input(1).dtype()); }

void bit_cast(Context& op) {
  const Value x = op.stored_input(0);
  const DType dtype = dtype_of(static_cast<ElementType>(op.integer("to")));
  expect(size_of(dtype) == size_of(x.dtype()), "{} and {} differ in width", x.dtype(), dtype);
  op.give_stored(emit_as(dtype, Bitcast{}, {x}));
}

constexpr Translator kArithmetic[] = {
    {"Abs", one_operand<Unary::Kind::abs>},
    {"Acos", one_operand<Unary::Kind::acos>},
    {"Acosh", one_operand<Unary::Kind::acosh>},
    {"Add", two_operands<Binary::Kind::add>},
    {"And", two_operands<Binary::Kind::minimum>},
    {"Asin", one_operand<Unary::Kind::asin>},
    {"Asinh", one_operand<Unary::Kind::asinh>},
    {"Atan", one_operand<Unary::Kind::atan>},
    {"Atanh", one_operand<Unary::Kind::atanh>},
    {"BitCast", bit_cast},
    {"BitShift", bit_shift},
    {"BitwiseAnd", two_operands<Binary::Kind::bitwise_and>},
    {"BitwiseNot", bitwise_not},
    {"BitwiseOr", two_operands<Binary::Kind::bitwise_or>},
    {"BitwiseXor", two_operands<Binary::Kind::bitwise_xor>},
    {"Cast", cast_to_named},
    {"CastLike", cast_like},
    {"Ceil", one_operand<Unary::Kind::ceil>},
    {"Cos", one_operand<Unary::Kind::cos>},
    {"Cosh", one_operand<Unary::Kind::cosh>},
    {"Div", two_operands<Binary::Kind::divide>},
    {"Equal", comparison<Compare::Kind::equal>},
    {"Erf", error_function},
    {"Exp", one_operand<Unary::Kind::exp>},
    {"Expm1", one_operand<Unary::Kind::expm1>},
    {"Floor", one_operand<Unary::Kind::floor>},
    {"Greater", comparison<Compare::Kind::less, true>},
    {"GreaterOrEqual", comparison<Compare::Kind::less_equal, true>},
    {"HardSwish", one_operand<Unary::Kind::hard_swish>},
    {"IsInf", is_infinite},
    {"IsNaN", is_nan},
    {"Less", comparison<Compare::Kind::less>},
    {"LessOrEqual", comparison<Compare::Kind::less_equal>},
    {"Log", one_operand<Unary::Kind::log>},
    {"Log1p", one_operand<Unary::Kind::log1p>},
    {"Max", any_operands<Binary::Kind::maximum>},
    {"Mean", mean_of_operands},
    {"Min", any_operands<Binary::Kind::minimum>},
    {"Mod", modulo},
    {"Mul", two_operands<Binary::Kind::multiply>},
    {"Neg", one_operand<Unary::Kind::negate>},
    {"Not", negation},
    {"Or", two_operands<Binary::Kind::maximum>},
    {"Pow", power},
    {"PRelu", two_operands<Binary::Kind::prelu>},
    {"Reciprocal", reciprocal},
    {"Round", one_operand<Unary::Kind::round>},
    {"Sign", one_operand<Unary::Kind::sign>},
    {"Sin", one_operand<Unary::Kind::sin>},
    {"Sinh", one_operand<Unary::Kind::sinh>},
    {"Sqrt", one_operand<Unary::Kind::sqrt>},
    {"Sub", subtraction},
    {"Sum", any_operands<Binary::Kind::add>},
    {"Tan", one_operand<Unary::Kind::tan>},
    {"Where", choose},
    {"Xor", comparison<Compare::Kind::not_equal>},
};

}  // namespace

Translators arithmetic_translators() { return kArithmetic; }

}  // namespace plait::onnx
