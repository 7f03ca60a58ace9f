#include "import/tflite/translators.h"

namespace plait::tflite {
namespace {

template <Unary::Kind kKind>
void unary(Context& op) {
  op.emit(Unary{kKind});
}

void clamp(Context& op, Activation range) { op.emit(Unary{.activation = range}); }

template <Binary::Kind kKind>
void binary(Context& op) {
  op.emit(Binary{kKind});
}

template <Binary::Kind kKind, OptionsTag kTag>
void arithmetic(Context& op) {
  constexpr flat::Scalar<FusedActivation> kActivation{0};
  op.emit(Binary{kKind}, op.options(kTag)[kActivation]);
}

void convert(Context& op) { op.emit(Convert{}); }

void gelu(Context& op) {
  constexpr flat::Scalar<bool> kApproximate{0};
  const bool approximate = op.options(OptionsTag{116})[kApproximate];
  op.emit(Unary{approximate ? Unary::Kind::gelu_tanh : Unary::Kind::gelu});
}

void leaky_relu(Context& op) {
  constexpr flat::Scalar<float> kAlpha{0};
  op.emit(Unary{.kind = Unary::Kind::leaky_relu, .slope = op.options(OptionsTag{75})[kAlpha]});
}

// Adds an operation whose result is encoded like the operator's, and returns that result.
TensorId partial_result(Context& op, const Attributes& attributes, std::vector<TensorId> inputs) {
  const TensorId result = op.builder().reencoded(op.input_id(0), op.output());
  op.builder().add(attributes, std::move(inputs), {result});
  return result;
}

// Norms and hand-written GELUs raise to 2 and 3, which products do a hundred times as fast.
void power(Context& op) {
  const Tensor& exponent = op.input(1);
  const bool is_fixed = exponent.is_constant() && exponent.dtype == DType::f32 &&
                        exponent.rank() == 0 && op.input(0).dtype == DType::f32;
  const float times = is_fixed ? element_as<float>(DType::f32, exponent.constant.data(), 0) : 0;
  if (times != 2 && times != 3) return op.emit(Binary{Binary::Kind::power});
  const Binary multiply{Binary::Kind::multiply};
  const TensorId x = op.input_id(0);
  op.builder().add(multiply, {times == 2 ? x : partial_result(op, multiply, {x, x}), x},
                   op.outputs());
}

void add_all(Context& op) {
  const size_t count = op.inputs().size();
  TensorId sum = op.input_id(0);
  if (count == 1) return op.emit(Unary{});
  expect_supported(!op.output().is_quantized(), "is quantized");
  for (size_t i = 1; i + 1 < count; ++i) sum = partial_result(op, Binary{}, {sum, op.input_id(i)});
  op.builder().add(Binary{}, {sum, op.input_id(count - 1)}, op.outputs());
}

// Rounds floats, half up, to evenly spaced levels. The range is shifted to make zero one of them.
void fake_quantize(Context& op) {
  constexpr flat::Scalar<float> kMin{0};
  constexpr flat::Scalar<float> kMax{1};
  constexpr flat::Scalar<int32_t> kBits{2};
  constexpr flat::Scalar<bool> kNarrowRange{3};
  const flat::Table options = op.options(OptionsTag{58});
  const float min = options[kMin];
  const float max = options[kMax];
  const int32_t bits = options[kBits];
  expect(op.inputs().size() == 1, "has {} inputs; expected 1", op.inputs().size());
  expect_numeric(op.input(), kFloat32);
  expect(min < max && std::isfinite(max - min), "has the range from {} to {}", min, max);
  expect(bits >= 2 && bits <= 16, "has {} bits; expected 2 to 16", bits);

  const auto steps = static_cast<float>((1 << bits) - (options[kNarrowRange] ? 2 : 1));
  const float scale = (max - min) / steps;
  const float below_zero = std::round(std::clamp(-min / scale, 0.0F, steps));
  const auto number = [&](float value) {
    return op.graph().tensors.add(
        {.name = "number", .constant = SharedBytes::copy_of(&value, sizeof value)});
  };
  const Binary times{Binary::Kind::multiply};
  const Unary to_level{Unary::Kind::floor, {-below_zero, steps - below_zero}};
  TensorId x = partial_result(op, times, {op.input_id(0), number(1 / scale)});
  x = partial_result(op, Binary{}, {x, number(0.5F)});
  x = partial_result(op, to_level, {x});
  op.builder().add(times, {x, number(scale)}, op.outputs());
}

constexpr Translator kElementwiseTranslators[] = {
    {"ABS", unary<Unary::Kind::abs>},
    {"ADD", arithmetic<Binary::Kind::add, OptionsTag{11}>},
    {"ADD_N", add_all},
    {"ATAN2", binary<Binary::Kind::atan2>},
    {"BITCAST", [](Context& op) { op.emit(Bitcast{}); }},
    {"BITWISE_XOR", binary<Binary::Kind::bitwise_xor>},
    {"CAST", [](Context& op) { op.emit(Cast{}); }},
    {"CEIL", unary<Unary::Kind::ceil>},
    {"COS", unary<Unary::Kind::cos>},
    {"DEQUANTIZE", convert},
    {"DIV", arithmetic<Binary::Kind::divide, OptionsTag{29}>},
    {"ELU", unary<Unary::Kind::elu>},
    {"EXP", unary<Unary::Kind::exp>},
    {"FAKE_QUANT", fake_quantize},
    {"FLOOR", unary<Unary::Kind::floor>},
    {"FLOOR_DIV", binary<Binary::Kind::floor_divide>},
    {"FLOOR_MOD", binary<Binary::Kind::floor_modulo>},
    {"GELU", gelu},
    {"HARD_SWISH", unary<Unary::Kind::hard_swish>},
    {"LEAKY_RELU", leaky_relu},
    {"LOG", unary<Unary::Kind::log>},
    {"LOGISTIC", unary<Unary::Kind::logistic>},
    {"MAXIMUM", binary<Binary::Kind::maximum>},
    {"MINIMUM", binary<Binary::Kind::minimum>},
    {"MUL", arithmetic<Binary::Kind::multiply, OptionsTag{21}>},
    {"NEG", unary<Unary::Kind::negate>},
    {"POW", power},
    {"PRELU", binary<Binary::Kind::prelu>},
    {"QUANTIZE", convert},
    {"RELU", [](Context& op) { clamp(op, Activation::relu()); }},
    {"RELU6", [](Context& op) { clamp(op, Activation::relu6()); }},
    {"RELU_0_TO_1", [](Context& op) { clamp(op, {.min = 0, .max = 1}); }},
    {"RELU_N1_TO_1", [](Context& op) { clamp(op, {.min = -1, .max = 1}); }},
    {"RIGHT_SHIFT", binary<Binary::Kind::shift_right>},
    {"ROUND", unary<Unary::Kind::round>},
    {"RSQRT", unary<Unary::Kind::rsqrt>},
    {"SIGN", unary<Unary::Kind::sign>},
    {"SIN", unary<Unary::Kind::sin>},
    {"SQRT", unary<Unary::Kind::sqrt>},
    {"SQUARE", unary<Unary::Kind::square>},
    {"SQUARED_DIFFERENCE", binary<Binary::Kind::squared_difference>},
    {"SUB", arithmetic<Binary::Kind::subtract, OptionsTag{28}>},
    {"TANH", unary<Unary::Kind::tanh>},
    {"ZEROS_LIKE", unary<Unary::Kind::zero>},
};

}  // namespace

Translators elementwise_translators() { return kElementwiseTranslators; }

}  // namespace plait::tflite
