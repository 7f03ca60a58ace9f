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

constexpr Translator kElementwiseTranslators[] = {
    {"ADD", arithmetic<Binary::Kind::add, OptionsTag{11}>},
    {"DEQUANTIZE", convert},
    {"HARD_SWISH", unary<Unary::Kind::hard_swish>},
    {"LOGISTIC", unary<Unary::Kind::logistic>},
    {"MAXIMUM", binary<Binary::Kind::maximum>},
    {"MINIMUM", binary<Binary::Kind::minimum>},
    {"MUL", arithmetic<Binary::Kind::multiply, OptionsTag{21}>},
    {"PRELU", binary<Binary::Kind::prelu>},
    {"QUANTIZE", convert},
    {"RELU", [](Context& op) { clamp(op, Activation::relu()); }},
    {"RELU6", [](Context& op) { clamp(op, Activation::relu6()); }},
    {"RELU_0_TO_1", [](Context& op) { clamp(op, {.min = 0, .max = 1}); }},
    {"RELU_N1_TO_1", [](Context& op) { clamp(op, {.min = -1, .max = 1}); }},
    {"SUB", arithmetic<Binary::Kind::subtract, OptionsTag{28}>},
    {"TANH", unary<Unary::Kind::tanh>},
};

}  // namespace

Translators elementwise_translators() { return kElementwiseTranslators; }

}  // namespace plait::tflite
