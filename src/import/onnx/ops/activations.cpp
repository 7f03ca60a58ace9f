#include "import/onnx/ops/activations.h"

#include "base/text.h"
#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

template <Unary::Kind Kind>
Value plain_curve(Value x, float /*alpha*/, float /*beta*/) {
  return unary(Kind, x);
}

Value relu(Value x, float /*alpha*/, float /*beta*/) { return clamped(x, Activation::relu()); }
Value leaky_relu(Value x, float alpha, float /*beta*/) {
  return emit(Unary{.kind = Unary::Kind::leaky_relu, .slope = alpha}, {x});
}
Value thresholded_relu(Value x, float alpha, float /*beta*/) {
  return where(less(x.like(alpha), x), x, x.like(0));
}
Value affine(Value x, float alpha, float beta) { return x * alpha + beta; }
Value scaled_tanh(Value x, float alpha, float beta) {
  return unary(Unary::Kind::tanh, x * beta) * alpha;
}
Value hard_sigmoid(Value x, float alpha, float beta) {
  return emit(Binary{Binary::Kind::add, {0, 1}}, {x * alpha, x.like(beta)});
}
Value softsign(Value x, float /*alpha*/, float /*beta*/) {
  return x / (unary(Unary::Kind::abs, x) + 1);
}

Value elu(Value x, float alpha, float beta) {
  const Value curve = unary(Unary::Kind::elu, x);
  return alpha == 1 ? curve : leaky_relu(curve, alpha, beta);
}

// In the form whose exponential cannot overflow.
Value softplus(Value x, float alpha = 0, float beta = 0) {
  const Value small = unary(Unary::Kind::exp, -unary(Unary::Kind::abs, x));
  return relu(x, alpha, beta) + unary(Unary::Kind::log1p, small);
}

constexpr NamedActivation kNamedActivations[] = {
    {"Affine", affine, 2, 1, 0},
    {"Elu", elu, 1, 1},
    {"HardSigmoid", hard_sigmoid, 2, 0.2F, 0.5F},
    {"LeakyRelu", leaky_relu, 1, 0.01F},
    {"Relu", relu},
    {"ScaledTanh", scaled_tanh, 2, 1, 1},
    {"Sigmoid", plain_curve<Unary::Kind::logistic>},
    {"Softplus", softplus},
    {"Softsign", softsign},
    {"Tanh", plain_curve<Unary::Kind::tanh>},
    {"ThresholdedRelu", thresholded_relu, 1, 1},
};

void named_activation(Context& op) {
  NamedActivation activation = NamedActivation::find(op.origin().name);
  if (activation.parameters > 0) activation.alpha = op.real("alpha", activation.alpha);
  if (activation.parameters > 1) activation.beta = op.real("beta", activation.beta);
  op.give(activation(op.input()));
}

void selu(Context& op) {
  const bool is_old = op.opset() < 6;
  op.give(elu(op.input(), op.real("alpha", is_old ? 1.6732F : 1.67326319F), 0) *
          op.real("gamma", is_old ? 1.0507F : 1.05070102F));
}

void celu(Context& op) {
  const float alpha = op.real("alpha", 1);
  expect_supported(alpha > 0, "alpha is {}; expected a positive number", alpha);
  op.give(unary(Unary::Kind::elu, op.input() / alpha) * alpha);
}

void mish(Context& op) { op.give(op.input() * unary(Unary::Kind::tanh, softplus(op.input()))); }

void shrink(Context& op) {
  const Value x = as_reals(op.input());
  const float bias = op.real("bias", 0);
  const float bound = op.real("lambd", 0.5F);
  const Value above = where(less(x.like(bound), x), x + -bias, x.like(0));
  op.give(cast(where(less(x, x.like(-bound)), x + bias, above), op.input().dtype()));
}

Value swished(Value x, float alpha) {
  return alpha == 1 ? unary(Unary::Kind::swish, x) : x * unary(Unary::Kind::logistic, x * alpha);
}

Value gelu_of(Context& op) {
  const bool approximates = op.choice<bool>("approximate", {"none", "tanh"});
  return unary(approximates ? Unary::Kind::gelu_tanh : Unary::Kind::gelu, op.input());
}

void swish(Context& op) { op.give(swished(op.input(), op.real("alpha", 1))); }
void gated_swish(Context& op) { op.give(swished(op.input(), op.real("alpha", 1)) * op.input(1)); }
void quick_gelu(Context& op) { op.give(swished(op.input(), op.real("alpha", 1.702F))); }
void gelu(Context& op) { op.give(gelu_of(op)); }
void gated_gelu(Context& op) { op.give(gelu_of(op) * op.input(1)); }

template <Unary::Kind Kind>
void biased_gelu(Context& op) {
  const Value bias = op.optional_input(1);
  op.give(unary(Kind, bias ? op.input() + bias : op.input()));
}

// Where the bounds cross, the upper one wins.
void clip(Context& op) {
  Value x = op.input();
  const Value low = op.optional_input(1);
  const Value high = op.optional_input(2);
  const auto is_number = [](Value bound) {
    return !bound || (widened(bound.dtype()) == DType::f32 && bound.number());
  };
  if (is_number(low) && is_number(high)) {
    const auto bound = [&](Value given, std::string_view name, float otherwise) {
      return given ? static_cast<float>(given.number().value_or(0)) : op.real(name, otherwise);
    };
    const float max = bound(high, "max", Activation{}.max);
    return op.give(clamped(x, {std::min(bound(low, "min", Activation{}.min), max), max}));
  }
  if (low) x = maximum(x, low);
  op.give(high ? minimum(x, high) : x);
}

constexpr Translator kActivations[] = {
    {"Affine", named_activation},
    {"Celu", celu},
    {"Clip", clip},
    {"Elu", named_activation},
    {"GeGLU", gated_gelu},
    {"Gelu", gelu},
    {"HardSigmoid", named_activation},
    {"LeakyRelu", named_activation},
    {"Mish", mish},
    {"Relu", named_activation},
    {"ScaledTanh", named_activation},
    {"Selu", selu},
    {"Shrink", shrink},
    {"Sigmoid", named_activation},
    {"Softplus", named_activation},
    {"Softsign", named_activation},
    {"SwiGLU", gated_swish},
    {"Swish", swish},
    {"Tanh", named_activation},
    {"ThresholdedRelu", named_activation},
    {"BiasGelu", biased_gelu<Unary::Kind::gelu>, kMicrosoft},
    {"FastGelu", biased_gelu<Unary::Kind::gelu_tanh>, kMicrosoft},
    {"Gelu", gelu, kMicrosoft},
    {"QuickGelu", quick_gelu, kMicrosoft},
};

}  // namespace

NamedActivation NamedActivation::find(std::string_view name) {
  for (const NamedActivation& each : kNamedActivations) {
    if (in_upper_case(each.name) == in_upper_case(name)) return each;
  }
  fail(ErrorCode::unsupported, "the activation '{}' is not supported", name);
}

Translators activation_translators() { return kActivations; }

}  // namespace plait::onnx
