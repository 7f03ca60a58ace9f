#include "backends/cpu/kernel_choice.h"

namespace plait::cpu {
namespace {

struct WeightVerdict {
  bool are_small;

  static size_t size() { return 0; }
};

// Up to this mean magnitude, bell-shaped weights give short_sums.h runs of two words or more, and
// it wins. Those with a scale for each channel are mostly larger.
constexpr int64_t kSmallMagnitude = 20;

// Judges by a few stretches, since a wrong guess costs only time.
bool are_small(const Tensor& weights) {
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
  return total < kSmallMagnitude * kStretches * length;
}

}  // namespace

KernelChoice KernelChoice::of(const Job& job, const ConvGeometry& conv) {
  const ProductKernels& usual = job.products(conv.group_outputs());
  const ProductKernels* special = job.set.i8.for_small_weights;
  const Tensor& weights = job.node().input(1);
  if (special == nullptr || job.node().input().dtype != DType::i8 || !weights.is_constant()) {
    return {usual};
  }
  const auto verdict = job.context.weights.get<WeightVerdict>(
      weights.constant, format("cpu verdict on {}", weights.dtype),
      [&] { return WeightVerdict{are_small(weights)}; });
  return {verdict->are_small ? *special : usual, verdict};
}

}  // namespace plait::cpu
