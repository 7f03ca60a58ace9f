#include "backends/cpu/packing/blocking.h"

#include <cstring>

namespace plait::cpu {
namespace {

// The outputs of one stride form a block. Pixel p of it meets the taps p, p + stride and so on,
// which read ever earlier inputs.
std::pair<SlidingAxis, BlockAxis> blocks_by_phase(const SlidingAxis& axis) {
  const int64_t taps = divide_up(axis.size, axis.stride);
  const int64_t blocks_left_out = std::min(axis.pad / axis.stride, taps - 1);
  const int64_t skipped = axis.pad - blocks_left_out * axis.stride;
  const int64_t blocks = divide_up(skipped + axis.input, axis.stride);
  return {{axis.output, blocks, taps, 1, 1, taps - 1 - blocks_left_out},
          {axis.stride, skipped, axis.input, axis.size, (taps - 1) * axis.stride, -axis.stride, 1}};
}

// `Bytes` is a constant for the sizes at which a call to memcpy would cost more than the copy.
template <class Bytes>
void copy_runs(const std::byte* from, size_t pitch, int64_t runs, Bytes bytes, std::byte* to) {
  for (int64_t run = 0; run < runs; ++run) std::memcpy(to + run * bytes, from + run * pitch, bytes);
}

}  // namespace

Blocking Blocking::transposed(const TransposeConv::Geometry& conv) {
  const auto [rows, height] = blocks_by_phase(conv.height);
  const auto [columns, width] = blocks_by_phase(conv.width);
  const int64_t depth = conv.input_channels;
  const int64_t row = conv.width.size * depth;
  const int64_t channels = conv.output_channels * height.pixels * width.pixels;
  return {{conv.batch, rows, columns, depth, channels, 1, {conv.height.size * row, row, depth, 1}},
          height,
          width};
}

std::optional<Blocking> Blocking::widened(const ConvGeometry& conv, int lanes) {
  constexpr int64_t kFewestProducts = 64;  // in a sum, to pay for copying it out of its block
  constexpr int64_t kFewestBlocks = 4;     // in a row, so that little of the last is wasted
  const SlidingAxis& axis = conv.width;
  const int64_t pixels = lanes / conv.output_channels;
  const int64_t size = axis.span(pixels);
  if (pixels < 2 || conv.groups > 1 || axis.dilation > 1 || axis.output < kFewestBlocks * pixels ||
      conv.taps() * conv.input_channels < kFewestProducts || 3 * size > 2 * pixels * axis.size) {
    return std::nullopt;
  }
  Blocking blocking = none(conv);
  blocking.conv.width = {axis.input, divide_up(axis.output, pixels), size, axis.stride * pixels, 1,
                         axis.pad};
  blocking.conv.output_channels *= pixels;
  blocking.width.pixels = pixels;
  blocking.width.per_pixel = -axis.stride;
  return blocking;
}

// With few channels, a tap is too short a segment. The choice does not depend on the length, or
// each Plan might pack the weights in its own way.
Blocking Blocking::upright() const {
  constexpr int64_t kFewestInputs = 32;
  const SlidingAxis& down = conv.height;
  const bool is_one_row = down.input == 1 && down.output == 1 && down.size == 1 && down.pad == 0;
  if (!is_one_row || height.pixels > 1 || conv.width.size == 1 ||
      conv.group_inputs() < kFewestInputs) {
    return *this;
  }
  Blocking turned{conv, width, height};
  std::swap(turned.conv.height, turned.conv.width);
  std::swap(turned.conv.filter.row, turned.conv.filter.column);
  return turned;
}

void Blocking::extract_row(int64_t row, const std::byte* blocks, size_t element_bytes,
                           std::byte* output) const {
  const size_t pixel_bytes = stored_channels() * element_bytes;
  const size_t run_bytes = width.pixels * pixel_bytes;
  const size_t pitch = height.pixels * run_bytes;
  const int64_t y = row % height.outputs + height.skipped;
  const int64_t block_row = row / height.outputs * conv.height.output + y / height.pixels;
  const int64_t first_block = block_row * conv.width.output + width.skipped / width.pixels;
  const int64_t skipped = width.skipped % width.pixels;
  const std::byte* from = blocks + first_block * pitch + y % height.pixels * run_bytes;
  std::byte* to = output + row * width.outputs * pixel_bytes;

  const int64_t head = std::min(width.pixels - skipped, width.outputs);
  const int64_t runs = (width.outputs - head) / width.pixels;
  const int64_t tail = (width.outputs - head) % width.pixels;
  std::memcpy(to, from + skipped * pixel_bytes, head * pixel_bytes);
  if (head == width.outputs) return;
  from += pitch;
  to += head * pixel_bytes;
  if (run_bytes == 8) {
    copy_runs(from, pitch, runs, std::integral_constant<size_t, 8>{}, to);
  } else {
    copy_runs(from, pitch, runs, run_bytes, to);
  }
  if (tail > 0) std::memcpy(to + runs * run_bytes, from + runs * pitch, tail * pixel_bytes);
}

}  // namespace plait::cpu
