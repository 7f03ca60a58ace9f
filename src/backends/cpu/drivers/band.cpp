#include "backends/cpu/drivers/band.h"

#include <cstring>

namespace plait::cpu {

BandReader::BandReader(const WeightLayout& layout, const Tensor& input,
                       const ProductKernels& kernels)
    : conv_(layout.conv()),
      kernels_(kernels),
      input_bytes_(size_of(input.dtype)),
      staged_bytes_(4 / kernels.depth),
      width_(std::max(conv_.width.pad + conv_.width.input, conv_.width.span(conv_.width.output))),
      staged_(staged_bytes_ != input_bytes_ || kernels.input_offset != 0 ||
              conv_.group_inputs() * input_bytes_ % 4 != 0 || conv_.height.reads_padding() ||
              conv_.width.reads_padding()) {}

int64_t BandReader::offset_of(int64_t row, int64_t column) const {
  return (row * width_ + column) * conv_.input_channels * static_cast<int64_t>(staged_bytes_);
}

size_t BandReader::scratch_bytes(int64_t rows) const {
  if (!staged_) return 0;
  const size_t pixels = checked_multiply<size_t>(conv_.height.span(rows), width_);
  // A segment's last word may reach past the last pixel, where it meets weights of zero.
  const size_t bytes = checked_multiply(pixels, conv_.input_channels * staged_bytes_);
  return round_up(checked_add(bytes, sizeof(int32_t)), kAlignment);
}

StepTable<int64_t> BandReader::pixel_offsets(int64_t rows, const MemoryBudget& memory) const {
  StepTable<int64_t> offsets(rows * conv_.width.output, memory);
  for (int64_t y = 0; y < rows; ++y) {
    for (int64_t x = 0; x < conv_.width.output; ++x) {
      offsets[y * conv_.width.output + x] =
          offset_of(y * conv_.height.stride, x * conv_.width.stride);
    }
  }
  return offsets;
}

StepTable<int64_t> BandReader::segment_offsets(const WeightLayout& layout,
                                               const MemoryBudget& memory) const {
  StepTable<int64_t> offsets(layout.segments(), memory);
  for (int64_t segment = 0; segment < std::ssize(offsets); ++segment) {
    const int64_t tap = segment * layout.segment_taps();
    offsets[segment] = offset_of(tap / conv_.width.size * conv_.height.dilation,
                                 tap % conv_.width.size * conv_.width.dilation);
  }
  return offsets;
}

std::byte* BandReader::fill(std::byte* to, int64_t pixels, int32_t zero) const {
  const int64_t count = pixels * conv_.input_channels;
  if (staged_bytes_ == sizeof(int16_t)) {
    std::fill_n(reinterpret_cast<int16_t*>(to), count, static_cast<int16_t>(zero));
  } else if (count > 0) {
    std::memset(to, zero, count * staged_bytes_);
  }
  return to + count * staged_bytes_;
}

std::byte* BandReader::stage(const std::byte* from, std::byte* to, int64_t pixels) const {
  const int64_t count = pixels * conv_.input_channels;
  if (input_bytes_ > 1) {
    std::memcpy(to, from, count * input_bytes_);
  } else {
    kernels_.stage(reinterpret_cast<const int8_t*>(from), to, count);
  }
  return to + count * staged_bytes_;
}

const std::byte* BandReader::read(const std::byte* input, int32_t zero, int64_t image,
                                  int64_t first_row, int64_t rows, std::byte* scratch) const {
  const SlidingAxis& height = conv_.height;
  const SlidingAxis& width = conv_.width;
  const auto row_at = [&](int64_t y) {
    return input + (image * height.input + y) * width.input * conv_.input_channels * input_bytes_;
  };
  const int64_t top = height.source(first_row, 0);
  if (!staged_) return row_at(top);

  const int64_t bottom = top + height.span(rows);
  const int64_t begin = std::clamp<int64_t>(0, top, bottom);
  const int64_t end = std::clamp(height.input, begin, bottom);
  std::byte* to = fill(scratch, (begin - top) * width_, zero);
  if (width_ == width.input && begin < end) {
    to = stage(row_at(begin), to, (end - begin) * width_);
  } else {
    for (int64_t y = begin; y < end; ++y) {
      to = stage(row_at(y), fill(to, width.pad, zero), width.input);
      to = fill(to, width_ - width.pad - width.input, zero);
    }
  }
  fill(to, (bottom - end) * width_, zero);
  return scratch;
}

}  // namespace plait::cpu
