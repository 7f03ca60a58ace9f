// The Fourier transform, its short-time form and the windows for that.

#include <bit>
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

bool is_power_of_two(Value length) {
  const std::optional<Integers> known = length.integers();
  return known && known->front() > 0 && std::has_single_bit(static_cast<uint64_t>(known->front()));
}

// Each frame is a matrix of one row to RealFft.
Value fast_spectra(Value frames, Value length) {
  const Value lengths = joined({length.list({1}), unsqueezed(length, {0})});
  const Value bins = emit_as(DType::c64, RealFft{}, {unsqueezed(frames, {-2}), lengths});
  const auto part = [&](ComplexPart::Kind kind) {
    return unsqueezed(squeezed(emit_as(DType::f32, ComplexPart{kind}, {bins}), {-2}), {-1});
  };
  return joined({part(ComplexPart::Kind::real), part(ComplexPart::Kind::imaginary)}, -1);
}

// As a product with a table of waves, which are looked up in a single period.
Value summed_spectra(Value frames, Value length, Value bins) {
  const Value steps = counting(length);
  const Value phases =
      binary(Binary::Kind::floor_modulo, unsqueezed(counting(bins), {1}) * steps, length);
  const auto part = [&](Value period) {
    const Value waves = gathered(cast(period, frames.dtype()), phases);
    return unsqueezed(matrix_product(frames, waves, true), {-1});
  };
  const Value angles = angles_of(steps, length);
  return joined({part(unary(Unary::Kind::cos, angles)), part(-unary(Unary::Kind::sin, angles))},
                -1);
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
  const bool is_one_sided = op.flag("onesided", true);
  const bool is_fast =
      is_one_sided && widened(frames.dtype()) == DType::f32 && is_power_of_two(length);
  op.give(is_fast ? fast_spectra(frames, length)
                  : summed_spectra(frames, length, is_one_sided ? length / 2 + 1 : length));
}

void discrete_transform(Context& op) {
  const Value x = op.input();
  const Value length = op.optional_input(1);
  const Value axis = op.opset() < 20        ? x.index(op.integer("axis", 1))
                     : op.optional_input(2) ? op.input(2)
                                            : x.index(-2);
  op.give(emit(Fourier{op.flag("inverse"), op.flag("onesided")}, {x, axis, length}));
}

constexpr Translator kSpectra[] = {
    {"BlackmanWindow", blackman_window}, {"DFT", discrete_transform},
    {"HammingWindow", hamming_window},   {"HannWindow", hann_window},
    {"STFT", short_time_transform},
};

}  // namespace

Translators spectrum_translators() { return kSpectra; }

}  // namespace plait::onnx
