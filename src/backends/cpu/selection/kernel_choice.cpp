#include "backends/cpu/selection/kernel_choice.h"

namespace plait::cpu {
namespace {

struct WeightVerdict {
  int64_t magnitude;

  static size_t size() { return 0; }
};

// Below these mean magnitudes, bell-shaped weights give short_sums.h runs of about two words, with
// which it breaks even, and of five. With a scale for each channel, the few large weights that
// every channel then has cut the runs shorter than the mean suggests.
constexpr int64_t kSmallMagnitude = 20;
constexpr int64_t kTinyMagnitude = 10;
// A shorter sum does not pay for the trips that its tile makes through memory.
constexpr int64_t kFewestTermsInRuns = 128;

// Judges by a few stretches, since a wrong guess costs only time.
int64_t mean_magnitude(const Tensor& weights) {
  constexpr int64_t kStretches = 16;
  const int64_t length = std::min<int64_t>(256, weights.elements() / kStretches);
  const auto* bytes = reinterpret_cast<const uint8_t*>(weights.constant.data());
  const uint8_t flip = weights.dtype == DType::u8 ? 0x80 : 0;
  int64_t total = 0;
  for (int64_t stretch = 0; stretch < kStretches; ++stretch) {
    for (const uint8_t byte :
         std::span(bytes + weights.elements() * stretch / kStretches, length)) {
      total += std::abs(static_cast<int8_t>(byte ^ flip));
    }
  }
  return length > 0 ? total / (kStretches * length) : kSmallMagnitude;
}

}  // namespace

KernelChoice KernelChoice::of(const Job& job, const ConvGeometry& conv) {
  const ProductKernels& usual = job.products(conv.group_outputs());
  const ProductKernels* special = job.set.i8.for_small_weights;
  const Tensor& weights = job.node().input(1);
  if (special == nullptr || job.node().input().dtype != DType::i8 || !weights.is_constant() ||
      conv.taps() * conv.group_inputs() < kFewestTermsInRuns) {
    return {usual};
  }
  const auto verdict = job.context.weights.get<WeightVerdict>(
      weights.constant, format("cpu verdict on {}", weights.dtype),
      [&] { return WeightVerdict{mean_magnitude(weights)}; });
  const bool is_tiny = verdict->magnitude < kTinyMagnitude;
  const bool is_small = verdict->magnitude < kSmallMagnitude && !weights.quantization.per_channel();
  return {is_tiny || is_small ? *special : usual, is_tiny, verdict};
}

}  // namespace plait::cpu
