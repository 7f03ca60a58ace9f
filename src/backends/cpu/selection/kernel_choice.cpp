#include "backends/cpu/selection/kernel_choice.h"

namespace plait::cpu {
namespace {

// Of the weights' magnitudes.
struct WeightVerdict {
  int64_t mean;
  int64_t largest;
};

// Below these mean magnitudes, bell-shaped weights give short_sums.h runs of about two words, with
// which it breaks even, and of five. With a scale for each channel, the few large weights that
// every channel then has cut the runs shorter than the mean suggests, unless the quantizer has
// kept them to seven bits.
constexpr int64_t kSmallMagnitude = 20;
constexpr int64_t kTinyMagnitude = 10;
constexpr int64_t kLargestOfSevenBits = 64;
// A shorter sum does not pay for the trips that its tile makes through memory.
constexpr int64_t kFewestTermsInRuns = 128;

// Judges by a few stretches, since a wrong guess costs only time.
WeightVerdict judge_weights(const Tensor& weights) {
  constexpr int64_t kStretches = 16;
  const int64_t length = std::min<int64_t>(256, weights.elements() / kStretches);
  const auto* bytes = reinterpret_cast<const uint8_t*>(weights.constant.data());
  const uint8_t flip = weights.dtype == DType::u8 ? 0x80 : 0;
  int64_t total = 0;
  int64_t largest = 0;
  for (int64_t stretch = 0; stretch < kStretches; ++stretch) {
    for (const uint8_t byte :
         std::span(bytes + weights.elements() * stretch / kStretches, length)) {
      const int64_t magnitude = std::abs(static_cast<int8_t>(byte ^ flip));
      total += magnitude;
      largest = std::max(largest, magnitude);
    }
  }
  return {length > 0 ? total / (kStretches * length) : kSmallMagnitude, largest};
}

// For one pixel, in percent of the ordinary product's time.
int64_t cost_of(const GatheredKernels& form, const ProductKernels& usual,
                const ConvGeometry& conv) {
  const int64_t words = divide_up<int64_t>(conv.taps() * conv.input_channels, usual.depth);
  const int64_t vectors = divide_up<int64_t>(conv.output_channels, usual.lanes);
  const int64_t row = divide_up<int64_t>(words, usual.lanes);
  const int64_t gathering = (form.is_scaled ? 3 * row + 40 : 3 * row / 2) + 8 * conv.height.size;
  const int64_t multiplying = vectors * round_up<int64_t>(words, form.step) * 50 / form.speed;
  const int64_t finishing = 3 * vectors;
  return (gathering + multiplying + finishing) * 200 / (vectors * words);
}

const GatheredKernels* form_for(const Job& job) {
  const InstructionSet::Gathered& forms = job.set.gathered;
  const DType input = job.node().input().dtype;
  if (input != DType::f32) return input == DType::i8 ? forms.int8 : nullptr;
  if (job.precision == Precision::bfloat16) return forms.bfloat16;
  if (job.precision == Precision::float16) return forms.float16;
  return job.may_use_winograd ? forms.paired : nullptr;
}

// A fully connected layer's choice does not depend on its rows, or a decoder would hold its weights
// in one form for prompts and in another for tokens.
std::optional<KernelChoice> gathered_choice(const Job& job, const ConvGeometry& conv) {
  // Weights of half the size are worth a little time; nothing else is worth a near tie.
  constexpr int64_t kMostCostOfHalving = 112;
  constexpr int64_t kMostCost = 95;
  constexpr int64_t kFewestPixels = 8;
  const GatheredKernels* form = form_for(job);
  if (form == nullptr || conv.groups != 1 || !job.node().input(1).is_constant() ||
      conv.taps() * conv.input_channels * conv.output_channels == 0) {
    return std::nullopt;
  }
  const bool halves = form->weight_bytes < 4;
  if (!halves && conv.output_pixels() < kFewestPixels &&
      !job.operation().is_one_of<FullyConnected>()) {
    return std::nullopt;
  }
  const ProductKernels& usual =
      *(job.node().input().dtype == DType::f32 ? job.set.f32 : job.set.i8).whole;
  if (cost_of(*form, usual, conv) > (halves ? kMostCostOfHalving : kMostCost)) return std::nullopt;
  return KernelChoice{.kernels = usual,
                      .gathered = form,
                      .may_pair = job.may_use_winograd && job.set.gathered.paired != nullptr};
}

}  // namespace

KernelChoice KernelChoice::of(const Job& job, const ConvGeometry& conv) {
  if (const std::optional<KernelChoice> gathered = gathered_choice(job, conv)) return *gathered;
  const ProductKernels& usual = job.products(conv.group_outputs());
  const ProductKernels* special = job.set.i8.for_small_weights;
  const Tensor& weights = job.node().input(1);
  if (special == nullptr || job.node().input().dtype != DType::i8 || !weights.is_constant() ||
      conv.taps() * conv.group_inputs() < kFewestTermsInRuns) {
    return {usual};
  }
  const auto verdict = job.context.weights.get<SharedBytes>(
      weights.constant, format("cpu verdict on {}", weights.dtype), [&] {
        const WeightVerdict found = judge_weights(weights);
        return SharedBytes::copy_of(&found, sizeof found);
      });
  const auto [mean, largest] = *reinterpret_cast<const WeightVerdict*>(verdict->data());
  const bool is_tiny = mean < kTinyMagnitude;
  const bool is_small = mean < kSmallMagnitude &&
                        (!weights.quantization.per_channel() || largest <= kLargestOfSevenBits);
  return {is_tiny || is_small ? *special : usual, is_tiny, verdict};
}

}  // namespace plait::cpu
