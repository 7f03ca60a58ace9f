#include "backends/cpu/depthwise_rows.h"

#include <cstring>

namespace plait::cpu {
namespace {

int depth_for(const Tensor& weights, const ProductKernels& kernels) {
  return kernels.depth == 4 && WeightLayout::keeps_zero_points(weights) ? 2 : kernels.depth;
}

}  // namespace

DepthwiseRows::DepthwiseRows(const ConvGeometry& conv, const Job& job)
    : conv_(conv),
      kernels_(job.products(conv.output_channels)),
      depth_(depth_for(job.node().input(1), kernels_)),
      element_bytes_(size_of(job.node().input().dtype)),
      zero_point_(job.node().input().zero_point()),
      operands_(job, WeightLayout::depthwise(conv, job.node().input(1), kernels_.lanes, depth_)) {}

// Beside its taps, a vector costs about as much as four more to load and to store.
int64_t DepthwiseRows::cycles() const {
  const int64_t vectors =
      conv_.output_pixels() * divide_up<int64_t>(conv_.output_channels, kernels_.lanes);
  return vectors * (conv_.width.size * pointers() / depth_ + 4);
}

void DepthwiseRows::run(const RowRing& input, int64_t first_row, int64_t rows,
                        const ProductOperands::Ready& ready, std::byte* scratch) const {
  const SlidingAxis& height = conv_.height;
  const SlidingAxis& width = conv_.width;
  auto* window = reinterpret_cast<const std::byte**>(scratch);
  std::byte* const padding = scratch + pointer_bytes();
  if (height.source(first_row, 0) < 0 ||
      height.source(first_row + rows - 1, height.size - 1) >= height.input) {
    std::memset(padding, zero_point_, input_pitch());
  }
  DepthwiseArgs args{.rows = window,
                     .height = height.size,
                     .input_width = width.input,
                     .output_width = width.output,
                     .channels = conv_.input_channels,
                     .size = width.size,
                     .stride = width.stride,
                     .dilation = width.dilation,
                     .pad = width.pad,
                     .input_zero_point = zero_point_,
                     .weights = ready.weights};
  const auto kernel = depth_ == kernels_.depth ? kernels_.depthwise : kernels_.depthwise_by_pairs;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t tap = 0; tap < height.size; ++tap) {
      const int64_t y = height.source(first_row + row, tap);
      window[tap] = y >= 0 && y < height.input ? input[y] : padding;
    }
    std::fill(window + height.size, window + pointers(), window[0]);  // these meet weights of zero
    args.epilogue = ready.from(row * width.output).epilogue;
    kernel(args);
    operands_.follow_up(args.epilogue, width.output, 0, conv_.output_channels);
  }
}

}  // namespace plait::cpu
