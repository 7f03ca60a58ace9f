#include "graph/composites.h"
#include "import/tflite/translators.h"

namespace plait::tflite {
namespace {

// The shape is the second input if that is a vector, and otherwise an option.
void reshape(Context& op) {
  constexpr flat::Vector<int32_t> kNewShape{0};
  std::vector<int32_t> shape = op.options(OptionsTag{17})[kNewShape];
  if (!op.has_input(1) || (op.input(1).rank() != 1 && !shape.empty())) {
    if (shape == std::vector{0}) shape.clear();  // how early converters wrote a scalar's
    if (op.inputs().size() < 2) op.inputs().resize(2, kAbsent);
    op.inputs()[1] = op.builder().integers(shape);
  }
  op.emit(Reshape{Reshape::Kind::to_shape});
}

void squeeze(Context& op) {
  constexpr flat::Vector<int32_t> kAxes{0};
  expect(op.inputs().size() == 1, "has {} inputs; expected 1", op.inputs().size());
  op.inputs().push_back(op.builder().integers(op.options(OptionsTag{30})[kAxes]));
  op.emit(Reshape{Reshape::Kind::squeeze});
}

void concatenation(Context& op) {
  constexpr flat::Scalar<int32_t> kAxis{0};
  constexpr flat::Scalar<FusedActivation> kActivation{1};
  const flat::Table options = op.options(OptionsTag{10});
  op.activate(options[kActivation], [&](TensorId result, Activation clamp) {
    op.builder().concat(options[kAxis], op.inputs(), result, clamp);
  });
}

void pad(Context& op) { add_pad(op.values(), op.result()); }

constexpr Translator kMovementTranslators[] = {
    {"CONCATENATION", concatenation},
    {"PAD", pad},
    {"PADV2", pad},
    {"RESHAPE", reshape},
    {"SQUEEZE", squeeze},
};

}  // namespace

Translators movement_translators() { return kMovementTranslators; }

}  // namespace plait::tflite
