// The recipes for operations that treat each element alone.

#include "backends/acl/recipes.h"

namespace plait::acl {
namespace {

using Curve = arm::ActivationLayerInfo::ActivationFunction;

// Quantized, the bounds are the output's steps that the activation allows.
arm::ActivationLayerInfo clamp_of(Activation activation, const Tensor& output) {
  if (output.is_quantized()) {
    const Rounding steps = rounding_for(output, activation);
    return {Curve::LU_BOUNDED_RELU, steps.high * output.scale(), steps.low * output.scale()};
  }
  if (activation == Activation::relu()) return {Curve::RELU};
  expect_supported(std::isfinite(activation.min) && std::isfinite(activation.max),
                   "the activation has only one bound");
  return {Curve::LU_BOUNDED_RELU, activation.max, activation.min};
}

bool changes_nothing(Activation activation, const Tensor& output) {
  if (!output.is_quantized()) return activation.is_identity();
  const Rounding with = rounding_for(output, activation);
  const Rounding without = rounding_for(output);
  return with.low == without.low && with.high == without.high;
}

std::optional<arm::ActivationLayerInfo> curve_of(const Unary& op) {
  using enum Unary::Kind;
  switch (op.kind) {
    case identity: return {{Curve::IDENTITY}};
    case abs: return {{Curve::ABS}};
    case square: return {{Curve::SQUARE}};
    case logistic: return {{Curve::LOGISTIC}};
    case tanh: return {{Curve::TANH, 1, 1}};
    case hard_swish: return {{Curve::HARD_SWISH}};
    case swish: return {{Curve::SWISH, 1}};
    case elu: return {{Curve::ELU, 1}};
    case leaky_relu: return {{Curve::LEAKY_RELU, op.slope}};
    default: return std::nullopt;
  }
}

View as_vector(const View& view) { return view.reshaped({view.elements()}); }

// On OpenCL, a kernel must not write what it reads through another buffer.
void allow_overwriting(Recipe& recipe) {
  if (kOnOpencl) return;
  for (size_t i = 0; i < recipe.node.input_count(); ++i) {
    const Tensor& x = recipe.node.input(i);
    if (x.shape == recipe.node.output().shape)
      recipe.info.overwritable.push_back(recipe.node.input_id(i));
  }
}

Shape with_rank(const Shape& shape, size_t rank) {
  Shape longer = Shape::filled(rank, 1);
  std::ranges::copy(shape, longer.end() - shape.size());
  return longer;
}

// Merges neighbouring axes that broadcast alike. The shapes are a's, b's and the output's.
std::array<Shape, 3> merged_axes(const std::array<Shape, 3>& shapes) {
  std::array<Shape, 3> merged;
  for (size_t axis = 0; axis < shapes[2].size(); ++axis) {
    if (shapes[2][axis] == 1) continue;
    const auto is_alike = [&](size_t i) {
      return (merged[i].back() == 1) == (shapes[i][axis] == 1);
    };
    const bool joins = !merged[2].empty() && is_alike(0) && is_alike(1);
    for (size_t i = 0; i < merged.size(); ++i) {
      if (!joins) merged[i].push_back(1);
      merged[i].back() *= shapes[i][axis];
    }
  }
  expect_supported(merged[2].size() <= 4, "it broadcasts over more than four dimensions");
  return merged;
}

void call_binary(Binary::Kind kind, std::array<View, 3> operands, Layout layout, Recipe& recipe) {
  const Node& node = recipe.node;
  const auto stored = [&](const Tensor& tensor) {
    return stored_shape(with_rank(tensor.shape, node.output().rank()), layout);
  };
  const auto shapes =
      merged_axes({stored(node.input(0)), stored(node.input(1)), stored(node.output())});
  for (size_t i = 0; i < operands.size(); ++i) operands[i] = operands[i].reshaped(shapes[i]);

  using enum Binary::Kind;
  constexpr auto kSaturate = arm::ConvertPolicy::SATURATE;
  switch (kind) {
    case add: return recipe.call<ACL_FUNCTION(ArithmeticAddition)>("add", operands, kSaturate);
    case subtract:
      return recipe.call<ACL_FUNCTION(ArithmeticSubtraction)>("subtract", operands, kSaturate);
    case multiply:
      return recipe.call<ACL_FUNCTION(PixelWiseMultiplication)>(
          "multiply", operands, 1.0F, kSaturate, arm::RoundingPolicy::TO_ZERO);
    case maximum: return recipe.call<ACL_FUNCTION(ElementwiseMax)>("maximum", operands);
    case minimum: return recipe.call<ACL_FUNCTION(ElementwiseMin)>("minimum", operands);
    case prelu: return recipe.call<ACL_FUNCTION(PReluLayer)>("prelu", operands);
    case divide: return recipe.call<Division>("divide", operands);
    case squared_difference:
      return recipe.call<ACL_FUNCTION(ElementwiseSquaredDiff)>("squared difference", operands);
    default: fail(ErrorCode::unsupported, "{}", kNoFunction);
  }
}

// The library quantizes through 32-bit integers, which a large float would wrap around.
View within_range(const View& reals, const Tensor& quantized, Recipe& recipe) {
  const auto real = [&](int64_t stored) {
    return static_cast<float>(stored - quantized.zero_point()) * quantized.scale();
  };
  const auto [min, max] = range_of(quantized.dtype);
  View clamped = as_vector(recipe.temporary(recipe.node.input()));
  recipe.call<ACL_FUNCTION(ActivationLayer)>(
      "clamp", std::array{reals, clamped},
      arm::ActivationLayerInfo(Curve::LU_BOUNDED_RELU, real(max), real(min)));
  return clamped;
}

}  // namespace

arm::ActivationLayerInfo fused(Activation activation, const Tensor& output) {
  if (changes_nothing(activation, output)) return {};
  if (activation == Activation::relu()) return {Curve::RELU};
  if (activation == Activation::relu6()) return {Curve::BOUNDED_RELU, activation.max};
  return {};
}

void clamp_output(Activation activation, Recipe& recipe) {
  if (changes_nothing(activation, recipe.node.output())) return;
  const View y = recipe.node.output().rank() == 4 ? recipe.output() : as_vector(recipe.output());
  recipe.call<ACL_FUNCTION(ActivationLayer)>("clamp", std::array{y, View{y.place, y.info, true}},
                                             clamp_of(activation, recipe.node.output()));
}

Refusal refuse(const Unary& op, const Node& node) {
  return curve_of(op) ? unless_float32_or_int8(node) : kNoFunction;
}

Refusal refuse(const Binary& op, const Node& node) {
  // The library then picks a kernel that Debian's build lacks, and calls a null pointer.
  if (!kOnOpencl && op.kind == Binary::Kind::multiply && node.input().is_quantized() &&
      arm::CPUInfo::get().has_sme2()) {
    return "cannot multiply int8 on a processor with SME";
  }
  if (op.kind == Binary::Kind::divide && node.input().is_quantized()) return "cannot divide int8";
  return op.kind <= Binary::Kind::squared_difference ? unless_float32_or_int8(node) : kNoFunction;
}

Refusal refuse(const Convert& /*op*/, const Node& node) {
  const Tensor& x = node.input();
  const Tensor& y = node.output();
  if (is_numeric(x, kFloat32) && is_numeric(y, kQuantized8)) return std::nullopt;
  if (is_numeric(x, kQuantized8) && is_numeric(y, kFloat32 | kQuantized8)) return std::nullopt;
  return "converts only between float32 and 8 bits with one scale";
}

void write(const Unary& op, Recipe& recipe) {
  const Tensor& y = recipe.node.output();
  const std::array operands{as_vector(recipe.input()), as_vector(recipe.output())};
  // The library's threads may each look up the same 8-bit element.
  if (!y.is_quantized()) allow_overwriting(recipe);
  if (op.kind != Unary::Kind::identity) {
    recipe.call<ACL_FUNCTION(ActivationLayer)>("activation", operands, curve_of(op).value());
  } else if (!same_encoding(recipe.node.input(), y)) {
    recipe.call<ACL_FUNCTION(QuantizationLayer)>("quantize", operands);
  } else {
    const bool clamps = y.is_quantized() || !op.activation.is_identity();
    return recipe.call<ACL_FUNCTION(ActivationLayer)>(
        "clamp", operands, clamps ? clamp_of(op.activation, y) : Curve::IDENTITY);
  }
  clamp_output(op.activation, recipe);
}

void write(const Binary& op, Recipe& recipe) {
  const Node& node = recipe.node;
  const size_t rank = node.output().rank();
  // Beside an image, an operand of lower rank is stored as the graph has it.
  const auto is_stored_alike = [&](size_t i) {
    const Tensor& x = node.input(i);
    return x.rank() == rank || !is_reordered(with_rank(x.shape, rank), recipe.settings.layout);
  };
  if (rank <= 4 && is_stored_alike(0) && is_stored_alike(1)) {
    call_binary(op.kind, {recipe.input(0), recipe.input(1), recipe.output()},
                recipe.settings.layout, recipe);
  } else {
    const View a = recipe.plain_input(0);
    const View b = recipe.plain_input(1);
    recipe.write_plain_output([&](const View& y) {
      call_binary(op.kind, {a, b, y}, Layout::nhwc, recipe);
    });
  }
  clamp_output(op.activation, recipe);
  allow_overwriting(recipe);
}

void write(const Convert& /*op*/, Recipe& recipe) {
  const Node& node = recipe.node;
  std::array operands{as_vector(recipe.input()), as_vector(recipe.output())};
  if (!node.input().is_quantized()) operands[0] = within_range(operands[0], node.output(), recipe);
  if (node.output().is_quantized()) {
    recipe.call<ACL_FUNCTION(QuantizationLayer)>("quantize", operands);
  } else {
    recipe.call<ACL_FUNCTION(DequantizationLayer)>("dequantize", operands);
  }
}

}  // namespace plait::acl
