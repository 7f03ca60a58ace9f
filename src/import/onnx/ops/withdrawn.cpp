// Experimental operators of the first opsets. The standard has dropped them, but old converters
// wrote them and ONNX Runtime still runs them.

#include "import/onnx/ops/activations.h"
#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

void scale_elements(Context& op) { op.give(op.input() * op.real("scale", 1)); }

void scale_image(Context& op) {
  const std::vector<float> biases = op.reals("bias");
  const Value scaled = op.input() * op.real("scale", 1);
  if (biases.empty()) return op.give(scaled);
  op.give(scaled + constant(op.emitter(), DType::f32, {std::ssize(biases), 1, 1}, biases.data()));
}

// A size, if there is one, takes the place of the right and bottom borders.
void crop_image(Context& op) {
  enum Side : uint8_t { kLeft, kTop, kRight, kBottom };
  const Integers border = op.integers("border");
  const Integers size = op.integers("scale");
  expect(border.size() == 4 && std::ranges::min(border) >= 0, "its border is not four lengths");
  const Value x = op.input();
  const Value begin = x.list({0, 0, border[kTop], border[kLeft]});
  const Value kept =
      size.empty() ? sliced(shape_of(x) - begin, 0, 2) - x.list({border[kBottom], border[kRight]})
                   : x.list(size);
  op.give(emit(Slice{}, {x, begin, joined({x.list({-1, -1}), kept})}));
}

void parametric_softplus(Context& op) {
  op.give(NamedActivation::find("Softplus")(op.input() * op.real("beta", 1)) * op.real("alpha", 1));
}

void dynamic_slice(Context& op) { op.give(op.as("Slice", op.inputs())); }

constexpr Translator kWithdrawn[] = {
    {"Crop", crop_image},         {"DynamicSlice", dynamic_slice},
    {"ImageScaler", scale_image}, {"ParametricSoftplus", parametric_softplus},
    {"Scale", scale_elements},
};

}  // namespace

Translators withdrawn_translators() { return kWithdrawn; }

}  // namespace plait::onnx
