#include "backends/cpu/drivers/depthwise_rows.h"

#include <cstring>

#include "backends/cpu/drivers/spreading.h"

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
      planes_(conv.group_inputs()),
      pointers_(round_up<int64_t>(window_rows(), depth_)),
      element_bytes_(size_of(job.node().input().dtype)),
      plane_bytes_(plane_pitch(conv, element_bytes_)),
      zero_point_(job.node().input().zero_point()),
      operands_(job, WeightLayout::depthwise(conv, job.node().input(1), kernels_, depth_)) {}

// Beside its taps, a vector costs about as much as four more to load and to store.
int64_t DepthwiseRows::cycles() const {
  return conv_.output_pixels() * vectors() * (conv_.width.size * pointers_ / depth_ + 4);
}

// Short rows share the cost of a call, and of loading the weights.
int64_t DepthwiseRows::rows_in_call() const {
  constexpr int64_t kPixelsInCall = 64;
  return std::max<int64_t>(kPixelsInCall / conv_.width.output, 1);
}

void DepthwiseRows::point_at_window(const RowRing& input, int64_t row, const std::byte* padding,
                                    const std::byte** window) const {
  const SlidingAxis& height = conv_.height;
  const std::byte** next = window;
  for (int64_t tap = 0; tap < height.size; ++tap) {
    const int64_t y = height.source(row, tap);
    for (int64_t plane = 0; plane < planes_; ++plane) {
      *next++ = y >= 0 && y < height.input ? input[y] + plane * plane_bytes_ : padding;
    }
  }
  std::fill(next, window + pointers_, window[0]);  // for weights of zero
}

// The kernels work along rows. Float weights lie in the same order either way.
void DepthwiseRows::turn_column(int64_t first_row, DepthwiseArgs& args) const {
  const SlidingAxis& height = conv_.height;
  args.output_width = std::exchange(args.rows, 1);
  args.height = 1;
  args.input_width = height.input;
  args.size = height.size;
  args.stride = height.stride;
  args.dilation = height.dilation;
  args.pad = -height.source(first_row, 0);
}

void DepthwiseRows::run(const RowRing& input, const Piece& piece,
                        const ProductOperands::Ready& ready, std::byte* scratch) const {
  const auto& [first_row, rows, first_vector, end_vector] = piece;
  const SlidingAxis& height = conv_.height;
  const SlidingAxis& width = conv_.width;
  auto* windows = reinterpret_cast<const std::byte**>(scratch);
  std::byte* const padding = scratch + pointer_bytes();
  const bool has_padding = height.source(first_row, 0) < 0 ||
                           height.source(first_row + rows - 1, height.size - 1) >= height.input;
  if (has_padding && depth_ > 1) std::memset(padding, zero_point_, plane_bytes_);
  DepthwiseArgs args{.windows = windows,
                     .padding = padding,
                     .height = window_rows(),
                     .input_width = width.input,
                     .output_width = width.output,
                     .channels = conv_.output_channels,
                     .first_channel = first_vector * kernels_.lanes,
                     .end_channel = std::min(end_vector * kernels_.lanes, conv_.output_channels),
                     .size = width.size,
                     .stride = width.stride,
                     .dilation = width.dilation,
                     .pad = width.pad,
                     .input_zero_point = zero_point_,
                     .weights = ready.weights};
  const auto kernel = depth_ == kernels_.depth ? kernels_.depthwise : kernels_.depthwise_by_pairs;
  const bool is_column = depth_ == 1 && conv_.is_depthwise() && width.input == 1 &&
                         width.is_pointwise() && input.first == 0 && input.capacity >= height.input;
  for (int64_t row = 0, count = 0; row < rows; row += count) {
    args.rows = count = std::min(rows_in_call(), rows - row);
    if (is_column) {
      windows[0] = input.data;
      turn_column(first_row + row, args);
    }
    for (int64_t i = 0; !is_column && i < count; ++i) {
      point_at_window(input, first_row + row + i, padding, windows + i * pointers_);
    }
    args.epilogue = ready.from(row * width.output).epilogue;
    kernel(args);
    operands_.follow_up(args.epilogue, count * width.output, args.first_channel, args.end_channel);
  }
}

}  // namespace plait::cpu
