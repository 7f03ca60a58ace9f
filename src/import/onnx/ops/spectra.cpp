// The short-time Fourier transform, as a product with a table of waves, and its windows.

#include <numbers>

#include "import/onnx/ops/products.h"
#include "import/onnx/tensors.h"
#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

// `steps` of a turn that has `period` of them, in float64.
Value angles_of(Value steps, Value period) {
  return cast(steps, DType::f64) * (2 * std::numbers::pi) / cast(period, DType::f64);
}

// A sum of cosines of one, two and more turns.
void give_window(Context& op, std::initializer_list<double> amplitudes) {
  const Value size = cast(op.input(), DType::i64);
  const Value angles = angles_of(counting(size), op.flag("periodic", true) ? size : size + -1);
  Value sum = angles.like(0);
  for (double turns = 0; const double amplitude : amplitudes)
    sum = sum + unary(Unary::Kind::cos, angles * turns++) * amplitude;
  op.give(cast(sum, dtype_of(static_cast<ElementType>(op.integer("output_datatype", 1)))));
}

void hann_window(Context& op) { give_window(op, {0.5, -0.5}); }
void blackman_window(Context& op) { give_window(op, {0.42, -0.5, 0.08}); }

void hamming_window(Context& op) {
  const float usual = op.opset() < 29 ? 25.0F / 46 : 0.54F;
  give_window(op, {op.real("alpha", usual), -op.real("beta", 1 - usual)});
}

void short_time_transform(Context& op) {
  enum Input : uint8_t { kSignal, kStep, kWindow, kLength };
  Value signal = op.input(kSignal);
  expect_supported(
      signal.shape() == nullptr || signal.rank() != size_t{3} || signal.shape()->back() == 1,
      "the signal is complex");
  if (signal.rank() != size_t{2}) signal = squeezed(signal, {2});
  const auto scalar = [](Value x) { return reshaped(cast(x, DType::i64), Integers{}); };
  const Value window = op.optional_input(kWindow);
  const Value length = scalar(op.optional_input(kLength) ? op.input(kLength)
                              : window                   ? length_of(window, 0)
                                                         : length_of(signal, 1));

  const Value starts =
      emit(Arange{}, {length.like(0), length_of(signal, 1) - length + 1, scalar(op.input(kStep))});
  Value frames = gathered(signal, unsqueezed(starts, {1}) + counting(length), 1);
  if (window) frames = frames * window;
  const Value bins = counting(op.flag("onesided", true) ? length / 2 + 1 : length);
  const Value angles = angles_of(
      binary(Binary::Kind::floor_modulo, unsqueezed(bins, {1}) * counting(length), length), length);
  const auto part = [&](Value waves) {
    return unsqueezed(matrix_product(frames, cast(waves, signal.dtype()), true), {-1});
  };
  op.give(
      joined({part(unary(Unary::Kind::cos, angles)), part(-unary(Unary::Kind::sin, angles))}, -1));
}

constexpr Translator kSpectra[] = {
    {"BlackmanWindow", blackman_window},
    {"HammingWindow", hamming_window},
    {"HannWindow", hann_window},
    {"STFT", short_time_transform},
};

}  // namespace

Translators spectrum_translators() { return kSpectra; }

}  // namespace plait::onnx
