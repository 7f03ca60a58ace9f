// The Fourier transform, and the custom operators that make a speech model's features.

#include <numbers>
#include <numeric>

#include "import/flexbuffer.h"
#include "import/tflite/translators.h"

namespace plait::tflite {
namespace {

template <ComplexPart::Kind kKind>
void complex_part(Context& op) {
  op.emit(ComplexPart{kKind});
}

constexpr int32_t kLongestWindow = 1 << 20;
constexpr int32_t kMostMelBands = 1 << 12;

// A float32 constant of `element(row, column)`.
Value tabulated(Context& op, int64_t rows, int64_t columns,
                FunctionRef<double(double, double)> element) {
  op.charge(rows * columns * sizeof(float));
  std::vector<float> table;
  for_each_position({rows, columns}, [&](int64_t /*index*/, const Coordinates& at) {
    table.push_back(
        static_cast<float>(element(static_cast<double>(at[0]), static_cast<double>(at[1]))));
  });
  return constant(op.builder(), DType::f32, {rows, columns}, table.data());
}

// From [channels, samples] to [channels, frames, 1, window], since each frame is a matrix of one
// row to RealFft. They are gathered in the longest pieces that no frame cuts.
Value frames_of(Value sound, int64_t window, int64_t stride) {
  const int64_t piece = std::gcd(window, stride);
  const Value length = sound.list({piece});
  const Value count = length_of(sound, 1) / length;
  const Value pieces = reshaped(sliced(sound, 1, sound.list({0}), count * length),
                                joined({length_of(sound, 0), count, length}));
  const Value span = sound.index(window / piece);
  const Value starts = emit(Arange{.may_lead_away = true},
                            {sound.index(0), count - span + 1, sound.index(stride / piece)});
  return reshaped(gathered(pieces, unsqueezed(starts, {1}) + counting(span), 1), {0, 0, 1, window});
}

// From [samples, channels] to [channels, frames, bins], under a periodic Hann window.
void audio_spectrogram(Context& op) {
  op.expect_float_inputs(1);
  const flat::FlexMap options(op.custom_options());
  const int32_t window = options.integer("window_size", 2, kLongestWindow);
  const int32_t stride = options.integer("stride", 1, INT32_MAX);
  const Value sound = transposed(op.value(), {1, 0});
  const Value hann = tabulated(op, 1, window, [&](double /*row*/, double i) {
    return 0.5 - 0.5 * std::cos(2 * std::numbers::pi * i / window);
  });
  const Value frames = frames_of(sound, window, stride) * hann;
  const int64_t padded = std::bit_ceil(static_cast<uint32_t>(window));
  const Value bins = emit_as(DType::c64, RealFft{}, {frames, sound.list({1, padded})});
  Value sizes = emit_as(DType::f32, ComplexPart{ComplexPart::Kind::magnitude}, {bins});
  if (options.number("magnitude_squared").value_or(0) != 0)
    sizes = unary(Unary::Kind::square, sizes);
  emit_into(op.result(), Reshape{Reshape::Kind::squeeze}, {sizes, sound.list({2})});
}

// Triangles that are evenly spaced on the mel scale, each from the peak before it to the one after.
// The sample rate may be data, so their weights are a formula too.
class MelBands {
 public:
  explicit MelBands(const flat::FlexMap& options)
      : count_(options.integer("filterbank_channel_count", 1, kMostMelBands)),
        lowest_(options.integer("lower_frequency_limit", 0, INT32_MAX - 1)),
        highest_(options.integer("upper_frequency_limit", lowest_ + 1, INT32_MAX)) {}

  int32_t count() const { return count_; }

  // The sum of the magnitudes under each. `rate` is an int64 vector of one element.
  Value sums_of(Value powers, Value rate) const {
    const Value length = length_of(powers, 2);
    const Value samples = (length + -1) * 2;  // in the transform
    const Value bins = counting(length);
    // Frequencies are compared times `samples`, which makes them whole. As in HTK, a bin counts
    // only if all of it lies above the lowest.
    const Value is_high = less(samples * (2.0 * lowest_), (bins * 2 + -1) * rate);
    const Value is_low = less(bins * rate, samples * highest_);
    const Value used = where(where(is_high, is_low, is_high), powers, powers.like(0));
    const Value hertz = cast(bins * rate, DType::f32) / cast(samples, DType::f32);
    return emit(FullyConnected{.keep_dims = true},
                {unary(Unary::Kind::sqrt, used), weights_at(hertz)});
  }

 private:
  // [bands, bins].
  Value weights_at(Value hertz) const {
    constexpr double kKnee = 700;  // of the mel scale, which is the logarithm of hertz plus this
    const double spacing = std::log((highest_ + kKnee) / (lowest_ + kKnee)) / (count_ + 1);
    const Value place = unary(Unary::Kind::log, (hertz + kKnee) / (lowest_ + kKnee)) / spacing;
    const Value peaks = cast(unsqueezed(counting(hertz.index(count_)), {1}), DType::f32) + 1;
    return clamped(hertz.like(1) - unary(Unary::Kind::abs, place - peaks), Activation::relu());
  }

  int32_t count_;
  int32_t lowest_;  // in hertz, of which LiteRT drops any fraction
  int32_t highest_;
};

// Inputs: a spectrogram of squared magnitudes, and the sample rate.
void mel_cepstrum(Context& op) {
  constexpr float kLeastSum = 1e-12F;
  expect(op.inputs().size() == 2, "has {} inputs; expected 2", op.inputs().size());
  expect_numeric(op.input(0), kFloat32);
  expect_numeric(op.input(1), kIndex);
  expect(op.value(1).number().value_or(1) > 0, "the sample rate is not positive");
  const flat::FlexMap options(op.custom_options());
  const MelBands bands(options);
  const int32_t count = bands.count();
  const Value sums =
      bands.sums_of(op.value(0), reshaped(cast(op.value(1), DType::i64), Integers{1}));
  const Value cosines = tabulated(
      op, options.integer("dct_coefficient_count", 1, count), count, [&](double i, double band) {
        return std::sqrt(2.0 / count) * std::cos(std::numbers::pi * i * (band + 0.5) / count);
      });
  emit_into(op.result(), FullyConnected{.keep_dims = true},
            {unary(Unary::Kind::log, clamped(sums, {.min = kLeastSum})), cosines});
}

constexpr Translator kSpectrumTranslators[] = {
    {"AudioSpectrogram", audio_spectrogram},
    {"COMPLEX_ABS", complex_part<ComplexPart::Kind::magnitude>},
    {"IMAG", complex_part<ComplexPart::Kind::imaginary>},
    {"Mfcc", mel_cepstrum},
    {"REAL", complex_part<ComplexPart::Kind::real>},
    {"RFFT2D", [](Context& op) { op.emit(RealFft{}); }},
};

}  // namespace

Translators spectrum_translators() { return kSpectrumTranslators; }

}  // namespace plait::tflite
