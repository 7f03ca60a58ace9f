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

// Equal runs of bytes, at even distances on both sides.
struct Runs {
  const std::byte* from;
  int64_t from_pitch;
  int64_t place;  // of the first, in its row
  int64_t pitch;
  int64_t bytes;

  // Leaves out what lies outside the row.
  void copy(int64_t count, std::span<std::byte> row) const {
    int64_t first = 0;
    for (; first < count && place_of(first) < 0; ++first) copy_part(first, row);
    while (first < count && place_of(count - 1) + bytes > std::ssize(row)) copy_part(--count, row);
    if (bytes == 8) return copy_whole(first, count, std::integral_constant<size_t, 8>{}, row);
    copy_whole(first, count, bytes, row);
  }

  int64_t place_of(int64_t run) const { return place + run * pitch; }

  void copy_part(int64_t run, std::span<std::byte> row) const {
    const int64_t begin = std::max<int64_t>(place_of(run), 0);
    const int64_t end = std::min(place_of(run) + bytes, std::ssize(row));
    if (begin >= end) return;
    std::memcpy(&row[begin], from + run * from_pitch + (begin - place_of(run)), end - begin);
  }

  // `size` is a constant where a call to memcpy would cost more than the copy.
  void copy_whole(int64_t begin, int64_t end, auto size, std::span<std::byte> row) const {
    for (int64_t run = begin; run < end; ++run) {
      std::memcpy(&row[place_of(run)], from + run * from_pitch, size);
    }
  }
};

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

// A block's channels are its lines of pixels, one after another.
void Blocking::unfold(const BlockRange& part, const std::byte* blocks, int64_t element_bytes,
                      std::byte* output) const {
  const int64_t pixel_bytes = stored_channels() * element_bytes;
  const int64_t line_bytes = width.pixels * pixel_bytes;
  const int64_t block_bytes = height.pixels * line_bytes;
  const int64_t row_bytes = width.outputs * pixel_bytes;
  for (int64_t block = part.begin, count = 0; block < part.end; block += count) {
    const int64_t column = block % conv.width.output;
    const int64_t image = block / conv.width.output / conv.height.output;
    const int64_t top = block / conv.width.output % conv.height.output * height.pixels;
    count = std::min(part.end - block, conv.width.output - column);
    for (int64_t line = 0; line < height.pixels; ++line) {
      const int64_t y = top + line - height.skipped;
      const int64_t begin = std::max(part.first_channel * element_bytes, line * line_bytes);
      const int64_t end = std::min(part.end_channel * element_bytes, (line + 1) * line_bytes);
      if (y < 0 || y >= height.outputs || begin >= end) continue;
      const Runs runs{.from = blocks + (block - part.begin) * block_bytes + begin,
                      .from_pitch = block_bytes,
                      .place = (column - line) * line_bytes + begin - width.skipped * pixel_bytes,
                      .pitch = line_bytes,
                      .bytes = end - begin};
      runs.copy(count, std::span(output + (image * height.outputs + y) * row_bytes, row_bytes));
    }
  }
}

}  // namespace plait::cpu
