// Quantization, and the operators on quantized values. Most of those are spelt as their float
// operator between a dequantization and a quantization, which quantization/fold.h joins again.

#include "import/onnx/quantization/encodings.h"
#include "import/onnx/tensors.h"
#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

// The inputs from `scale` on are a scale and a zero point.
Encoding encoding_at(Context& op, size_t scale, int64_t axis = 0) {
  return {op.input(scale), op.optional_input(scale + 1), axis};
}

Encoding single_encoding_at(Context& op, size_t scale) {
  const Encoding encoding = encoding_at(op, scale);
  expect_supported(is_single(encoding.scale), "input {} has more than one scale", scale);
  return encoding;
}

// The inputs from `i` on are values, their scale and their zero point.
Value real_input(Context& op, size_t i) {
  return dequantized(op.input(i), single_encoding_at(op, i + 1));
}

// It has the zero point's type, or else that of `model`.
void give_quantized(Context& op, Value real, const Encoding& encoding, Value model) {
  op.give_stored(
      quantized(real, encoding, (encoding.zero_point ? encoding.zero_point : model).dtype()));
}

std::optional<DType> type_attribute(Context& op, std::string_view name) {
  const auto type = static_cast<ElementType>(narrow(op.integer(name, 0)));
  return type != ElementType::none ? std::optional(dtype_of(type)) : std::nullopt;
}

Encoding stated_encoding(Context& op) {
  const Encoding encoding{op.input(1), op.optional_input(2), op.integer("axis", 1),
                          op.integer("block_size", 0)};
  expect(encoding.block != 0 || is_single(encoding.scale) || encoding.scale.rank() <= 1U,
         "its scales have several axes, but it has no block size");
  return encoding;
}

void quantize_linear(Context& op) {
  op.ignore({"saturate"});  // it is for 8-bit floats
  expect_supported(type_attribute(op, "precision").value_or(DType::f32) == DType::f32,
                   "divides in another precision than float32");
  const Encoding encoding = stated_encoding(op);
  const DType implied = encoding.zero_point ? encoding.zero_point.dtype() : DType::u8;
  op.give_stored(quantized(cast(op.input(), DType::f32), encoding,
                           type_attribute(op, "output_dtype").value_or(implied)));
}

void dequantize_linear(Context& op) {
  const Value real = dequantized(op.input(), stated_encoding(op));
  const DType dtype = type_attribute(op, "output_dtype").value_or(op.stored_input(1).dtype());
  expect(widened(dtype) == DType::f32, "gives {}; expected a float", dtype);
  op.give_stored(in_width(real, dtype));
}

void dynamic_quantize_linear(Context& op) {
  const Values results = dynamically_quantized(op.input());
  for (size_t i = 0; i < results.size(); ++i) op.give_stored(results[i], i);
}

// ---- Products ----

// For the two operands of a product, the axis that a list of scales or zero points runs along.
struct OperandAxes {
  int64_t x;
  int64_t weights;
};
constexpr OperandAxes kConvAxes{1, 0};
constexpr OperandAxes kMatrixAxes{-2, -1};

Value byte_input(Context& op, size_t i) {
  const Value x = op.input(i);
  expect(is_8_bit(x.dtype()), "input {} is {}; expected int8 or uint8", i, x.dtype());
  return x;
}

Value unit_scale(Value beside) { return {beside.builder(), beside.builder().real(1)}; }

// Ones, as many as there are zero points.
Encoding unscaled(Value x, Value zero_point, int64_t axis) {
  if (!zero_point || zero_point.shape() == nullptr || is_single(zero_point))
    return {unit_scale(x), zero_point, axis};
  const std::vector<float> ones(
      zero_point.tensor().is_constant() ? zero_point.tensor().elements() : 0, 1);
  if (ones.empty()) return {filled(shape_of(zero_point), unit_scale(x)), zero_point, axis};
  return {constant(x.builder(), DType::f32, *zero_point.shape(), ones.data()), zero_point, axis};
}

// The result is nearly always cast to float32 at once, and for that there is a faster way.
void integer_product(Context& op, std::string_view type, OperandAxes axes) {
  Values integers;
  Values reals;
  for (const size_t i : {0, 1}) {
    const Value x = byte_input(op, i);
    const Value zero_point = op.optional_input(2 + i);
    const int64_t axis = i == 0 ? axes.x : axes.weights;
    reals.push_back(dequantized(x, unscaled(x, zero_point, axis)));
    const Value wide = cast(x, DType::i32);
    integers.push_back(zero_point ? wide - spread(cast(zero_point, DType::i32), x, axis) : wide);
  }
  const Value exact = op.as(type, integers);
  const Value real = op.as(type, reals);
  op.emitter().float_forms[exact.id()] = real.id();
  op.give_stored(exact);
}

// An int32 bias is in units of the two scales' product.
Value real_bias(Value bias, const Encoding& x, const Encoding& weights, float factor = 1) {
  if (!bias) return {};
  const Tensor& scales = weights.scale.tensor();
  const std::optional<double> x_scale = x.scale.number();
  if (!x_scale || !scales.is_constant())
    return dequantized(bias, {x.scale * weights.scale * factor, {}, -1});
  std::vector<float> units(scales.elements());
  for (int64_t i = 0; i < scales.elements(); ++i) {
    units[i] = static_cast<float>(
        *x_scale * element_as<float>(scales.dtype, scales.constant.data(), i) * factor);
  }
  return dequantized(bias,
                     {constant(bias.builder(), DType::f32, scales.shape, units.data()), {}, -1});
}

void qlinear_conv(Context& op) {
  const Encoding x = single_encoding_at(op, 1);
  const Encoding weights = encoding_at(op, 4, kConvAxes.weights);
  const Value real =
      op.as("Conv", {dequantized(byte_input(op, 0), x), dequantized(byte_input(op, 3), weights),
                     real_bias(op.optional_input(8), x, weights)});
  give_quantized(op, real, single_encoding_at(op, 6), op.input());
}

void qlinear_mat_mul(Context& op) {
  const Value real =
      op.as("MatMul", {dequantized(byte_input(op, 0), encoding_at(op, 1, kMatrixAxes.x)),
                       dequantized(byte_input(op, 3), encoding_at(op, 4, kMatrixAxes.weights))});
  give_quantized(op, real, encoding_at(op, 6, kMatrixAxes.x), op.input());
}

// Its bias is scaled by alpha too.
void q_gemm(Context& op) {
  const Encoding a = single_encoding_at(op, 1);
  const Encoding b = encoding_at(op, 4, op.flag("transB") ? 0 : 1);
  const Value real =
      op.as("Gemm", {dequantized(byte_input(op, 0), a), dequantized(byte_input(op, 3), b),
                     real_bias(op.optional_input(6), a, b, op.real("alpha", 1))});
  if (!op.optional_input(7)) return op.give(real);
  give_quantized(op, real, single_encoding_at(op, 7), op.input());
}

Value plus_bias(Value product, Value bias) { return bias ? product + bias : product; }

void mat_mul_integer_to_float(Context& op) {
  const Value a =
      dequantized(byte_input(op, 0), {op.input(2), op.optional_input(4), kMatrixAxes.x});
  const Value b =
      dequantized(byte_input(op, 1), {op.input(3), op.optional_input(5), kMatrixAxes.weights});
  op.give(plus_bias(op.as("MatMul", {a, b}), op.optional_input(6)));
}

void dynamic_quantize_mat_mul(Context& op) {
  const Value a = dynamically_rounded(op.input());
  const Value b = dequantized(byte_input(op, 1), encoding_at(op, 2, kMatrixAxes.weights));
  op.give(plus_bias(op.as("MatMul", {a, b}), op.optional_input(4)));
}

// ---- ONNX Runtime's other operators ----

// Inputs: so many quantized operands, and then the result's encoding.
void around_float(Context& op, std::string_view type, size_t operands = 1) {
  Values reals;
  for (size_t i = 0; i < operands; ++i) reals.push_back(real_input(op, 3 * i));
  give_quantized(op, op.as(type, reals), single_encoding_at(op, 3 * operands), op.input());
}

void qlinear_pool(Context& op, std::string_view type) {
  const bool channels_last = op.flag("channels_last");
  Value x = real_input(op, 0);
  if (channels_last) x = with_axis_moved(x, -1, 1);
  Value pooled = op.as(type, {x});
  if (channels_last) pooled = with_axis_moved(pooled, 1, -1);
  give_quantized(op, pooled, single_encoding_at(op, 3), op.input());
}

void qlinear_softmax(Context& op) {
  const Value real = op.as("Softmax", {real_input(op, 0)}, op.integer("opset"));
  give_quantized(op, real, single_encoding_at(op, 3), op.input());
}

void qlinear_concat(Context& op) {
  Values parts{real_input(op, 2)};
  for (size_t i = 5; i < op.input_count(); i += 3) parts.push_back(real_input(op, i));
  give_quantized(op, op.as("Concat", parts), single_encoding_at(op, 0), op.input(2));
}

void qlinear_where(Context& op) {
  give_quantized(op, where(op.input(), real_input(op, 1), real_input(op, 4)),
                 single_encoding_at(op, 7), op.input(1));
}

constexpr Translator kQuantizedTranslators[] = {
    {"ConvInteger", [](Context& op) { integer_product(op, "Conv", kConvAxes); }},
    {"DequantizeLinear", dequantize_linear},
    {"DynamicQuantizeLinear", dynamic_quantize_linear},
    {"MatMulInteger", [](Context& op) { integer_product(op, "MatMul", kMatrixAxes); }},
    {"QLinearConv", qlinear_conv},
    {"QLinearMatMul", qlinear_mat_mul},
    {"QuantizeLinear", quantize_linear},
    {"DequantizeLinear", dequantize_linear, kMicrosoft},
    {"DynamicQuantizeMatMul", dynamic_quantize_mat_mul, kMicrosoft},
    {"MatMulIntegerToFloat", mat_mul_integer_to_float, kMicrosoft},
    {"QGemm", q_gemm, kMicrosoft},
    {"QLinearAdd", [](Context& op) { around_float(op, "Add", 2); }, kMicrosoft},
    {"QLinearAveragePool", [](Context& op) { qlinear_pool(op, "AveragePool"); }, kMicrosoft},
    {"QLinearConcat", qlinear_concat, kMicrosoft},
    {"QLinearGlobalAveragePool", [](Context& op) { qlinear_pool(op, "GlobalAveragePool"); },
     kMicrosoft},
    {"QLinearLeakyRelu", [](Context& op) { around_float(op, "LeakyRelu"); }, kMicrosoft},
    {"QLinearMul", [](Context& op) { around_float(op, "Mul", 2); }, kMicrosoft},
    {"QLinearSigmoid", [](Context& op) { around_float(op, "Sigmoid"); }, kMicrosoft},
    {"QLinearSoftmax", qlinear_softmax, kMicrosoft},
    {"QLinearWhere", qlinear_where, kMicrosoft},
    {"QuantizeLinear", quantize_linear, kMicrosoft},
};

}  // namespace

Translators quantized_translators() { return kQuantizedTranslators; }

}  // namespace plait::onnx
