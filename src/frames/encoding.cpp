#include "frames/encoding.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/error.h"

namespace plait::frames {
namespace {

Statistics for_all_colours(double mean, double deviation) {
  return {{mean, mean, mean}, {deviation, deviation, deviation}};
}

ChannelCode code_of(const Statistics& statistics, int64_t colour, const Quantization& stored) {
  const double scale = stored.scales.empty() ? 1 : stored.scale();
  return {colour, static_cast<float>(statistics.mean[colour]),
          static_cast<float>(statistics.deviation[colour] * scale),
          static_cast<float>(stored.zero_point())};
}

// Tells the range that ImageNet's statistics give, in which red reaches lowest and blue highest.
bool has_range_of_unequal_colours(const Tensor& input) {
  constexpr float kMostSteps = 4;
  const Statistics imagenet = statistics_of(PLAIT_NORMALIZE_IMAGENET);
  const IntegerRange range = range_of(input.dtype);
  return std::abs(stored_for(0, code_of(imagenet, 0, input.quantization)) - range.min) <
             kMostSteps &&
         std::abs(stored_for(255, code_of(imagenet, 2, input.quantization)) - range.max) <
             kMostSteps;
}

// Null if the options have none.
std::optional<Statistics> chosen_statistics(const plait_frame_options& options) {
  const auto is_set = [](std::span<const float> values) {
    return std::ranges::count(values, 0.0F) < std::ssize(values);
  };
  const bool is_named = options.normalize != PLAIT_NORMALIZE_DEFAULT;
  if (!is_set(options.mean) && !is_set(options.deviation)) {
    return is_named ? std::optional(statistics_of(options.normalize)) : std::nullopt;
  }
  if (is_named) {
    fail(ErrorCode::invalid_argument, "expected 'normalize', or a mean and a deviation; got both");
  }
  Statistics given = for_all_colours(0, 1);
  std::ranges::copy(options.mean, given.mean.begin());
  if (is_set(options.deviation)) std::ranges::copy(options.deviation, given.deviation.begin());
  return given;
}

// The others may be left at zero.
Statistics for_grey(const Statistics& given) {
  for (const auto& [first, second, third] : {given.mean, given.deviation}) {
    if (second != third || (second != first && second != 0)) {
      fail(ErrorCode::invalid_argument, "expected one mean and one deviation: the input is grey");
    }
  }
  return for_all_colours(given.mean[0], given.deviation[0]);
}

// The kernels rely on finite values.
void check_code(const ChannelCode& code, const Statistics& statistics) {
  constexpr float kBeyondAnyPixel = 256;
  if (!std::isfinite(code.divisor) || !std::isfinite(stored_for(0, code)) ||
      !std::isfinite(stored_for(kBeyondAnyPixel, code))) {
    fail(
        ErrorCode::invalid_argument,
        "expected a finite mean, and a deviation that is not 0, for each colour; one has {} and {}",
        statistics.mean[code.colour], statistics.deviation[code.colour]);
  }
}

}  // namespace

Statistics statistics_of(plait_normalize normalize) {
  switch (normalize) {
    case PLAIT_NORMALIZE_NONE: return for_all_colours(0, 1);
    case PLAIT_NORMALIZE_UNIT: return for_all_colours(0, 255);
    case PLAIT_NORMALIZE_SIGNED: return for_all_colours(127.5, 127.5);
    case PLAIT_NORMALIZE_IMAGENET: return {{123.675, 116.28, 103.53}, {58.395, 57.12, 57.375}};
    case PLAIT_NORMALIZE_DEFAULT: break;
  }
  fail(ErrorCode::invalid_argument, "{} is no plait_normalize", static_cast<int>(normalize));
}

bool takes_pixels(const Tensor& input) {
  if (!input.is_quantized()) return !is_float(input.dtype);
  return is_8_bit(input.dtype) && !has_range_of_unequal_colours(input);
}

Encoding encoding_of(const Tensor& input, bool is_grey, const plait_frame_options& options) {
  const std::optional<Statistics> chosen = chosen_statistics(options);
  if (!chosen && !takes_pixels(input)) {
    fail(ErrorCode::invalid_argument,
         "{} does not tell how the model's pixels were normalized; choose 'normalize', or a mean "
         "and a deviation",
         input);
  }
  Statistics statistics = chosen.value_or(for_all_colours(input.dtype == DType::i8 ? 128 : 0, 1));
  if (is_grey) statistics = for_grey(statistics);
  const Quantization none;
  Encoding encoding;
  for (int64_t channel = 0; channel < std::ssize(encoding); ++channel) {
    const int64_t colour = options.bgr && !is_grey ? 2 - channel : channel;
    encoding[channel] = code_of(statistics, colour, chosen ? input.quantization : none);
    check_code(encoding[channel], statistics);
  }
  return encoding;
}

}  // namespace plait::frames
