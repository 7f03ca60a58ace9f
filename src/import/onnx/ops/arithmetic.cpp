// Operators that compute on each element alone: arithmetic, comparisons, logic and casts.

#include "import/onnx/tensors.h"
#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

template <Unary::Kind Kind>
void one_operand(Context& op) {
  op.give(unary(Kind, op.input()));
}

// With as many more axes as make its first one meet that axis of `other`.
Value starting_at(int64_t axis, Value x, Value other) {
  if (x.rank() == size_t{0}) return x;
  const size_t end = resolve_axis(axis, other.known_rank()) + x.known_rank();
  const bool is_one_number = x.shape() != nullptr && product(*x.shape()) == 1;
  expect(end <= other.known_rank() || is_one_number, "'{}' does not fit '{}' from axis {}",
         x.tensor().name, other.tensor().name, axis);
  for (size_t later = end; later < other.known_rank(); ++later) x = unsqueezed(x, {-1});
  return x;
}

// Before opset 7, an attribute may say where it lies among the axes of the first.
Value second_operand(Context& op) {
  if (op.opset() >= 7) return op.input(1);
  const bool has_axis = op.attribute("axis") != nullptr;
  return op.flag("broadcast") && has_axis
             ? starting_at(op.integer("axis"), op.input(1), op.input(0))
             : op.input(1);
}

template <Binary::Kind Kind>
void two_operands(Context& op) {
  op.give(binary(Kind, op.input(0), second_operand(op)));
}

// Before opset 7, a list of slopes runs along the channels.
void prelu(Context& op) {
  const Value x = op.input(0);
  const Value slopes = op.input(1);
  const bool is_by_channel = op.opset() < 7 && slopes.known_rank() == 1 && x.known_rank() > 2;
  op.give(binary(Binary::Kind::prelu, x, is_by_channel ? starting_at(1, slopes, x) : slopes));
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

// Older quantizers add a bias to an integer product before they cast it. The product's faster way
// to float32 then leads on through that one sum. A further term could cancel the bias, and bring
// its rounding error to light.
void addition(Context& op) {
  const Value a = op.input(0);
  const Value b = second_operand(op);
  const Value sum = a + b;
  std::map<TensorId, TensorId>& floats = op.emitter().float_forms;
  const auto is_product_and_bias = [&](Value x, Value y) {
    return floats.contains(x.id()) && !floats.contains(y.id()) &&
           made_by<Binary>(op.emitter(), x.id(), Binary::Kind::add) == nullptr;
  };
  if (is_product_and_bias(a, b) || is_product_and_bias(b, a)) {
    const Value real = cast(a, DType::f32) + cast(b, DType::f32);
    floats[sum.id()] = real.id();
  }
  op.give(sum);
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
  const Value y = second_operand(op);
  const std::optional<int64_t> axis = axis_of_log_sum_exp(y, x);
  if (!axis || x.rank().value_or(0) == 0) return op.give(x - y);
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
  const Value exponent = second_operand(op);
  const bool needs_reals = !is_float(base.dtype()) && is_float(exponent.dtype());
  const DType dtype = needs_reals ? DType::f64 : base.dtype();
  op.give(
      cast(binary(Binary::Kind::power, cast(base, dtype), cast(exponent, dtype)), base.dtype()));
}

void bitwise_not(Context& op) {
  const Value x = op.input();
  op.give(binary(Binary::Kind::bitwise_xor, x, cast(x.index(-1), x.dtype())));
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
  const Value a = op.input(0);
  const Value b = second_operand(op);
  op.give(emit_as(DType::boolean, Compare{Kind}, {Swapped ? b : a, Swapped ? a : b}));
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

// Before opset 6, the type is a text.
void cast_to_named(Context& op) {
  const auto type =
      op.opset() < 6
          ? op.choice<ElementType>(
                "to", {"UNDEFINED", "FLOAT", "UINT8", "INT8", "UINT16", "INT16", "INT32", "INT64",
                       "STRING", "BOOL", "FLOAT16", "DOUBLE", "UINT32", "UINT64"})
          : static_cast<ElementType>(op.integer("to"));
  cast_to(op, dtype_of(type));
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
    {"Add", addition},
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
    {"PRelu", prelu},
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
