#include "frames/frame.h"

#include <array>

#include "base/arithmetic.h"

namespace plait::frames {
namespace {

struct PixelFormat {
  Packing packing;
  size_t pixel_bytes;
  bool is_reversed;
};

// By plait_pixel_format.
constexpr std::array<PixelFormat, 8> kPixelFormats{{{Packing::three_bytes, 3, false},
                                                    {Packing::three_bytes, 3, true},
                                                    {Packing::four_bytes, 4, false},
                                                    {Packing::four_bytes, 4, true},
                                                    {Packing::grey, 1, false},
                                                    {Packing::semi_planar, 1, false},
                                                    {Packing::semi_planar, 1, true},
                                                    {Packing::yuyv, 2, false}}};

// The shares of red and blue in luma, by plait_yuv_matrix.
constexpr std::array<std::pair<float, float>, 3> kLumaShares{
    {{0.299F, 0.114F}, {0.2126F, 0.0722F}, {0.2627F, 0.0593F}}};

template <class Table>
auto entry_for(const Table& table, unsigned value, const char* type) {
  if (value >= table.size()) fail(ErrorCode::invalid_argument, "{} is no {}", value, type);
  return table[value];
}

// With V before U, the same formulas give blue before red.
YuvFactors yuv_factors(const plait_frame& frame, bool is_reversed) {
  auto [first, last] = entry_for(kLumaShares, frame.matrix, "plait_yuv_matrix");
  if (is_reversed) std::swap(first, last);
  const float green = 1 - first - last;
  const float chroma = frame.full_range ? 2 : 2 * 255 / 224.0F;
  return {.black = frame.full_range ? 0.0F : 16,
          .luma = frame.full_range ? 1 : 255 / 219.0F,
          .first_by_second = chroma * (1 - first),
          .green_by_first = -chroma * (1 - last) * last / green,
          .green_by_second = -chroma * (1 - first) * first / green,
          .last_by_first = chroma * (1 - last)};
}

// Gives `plane` the bytes of so many rows, if it has them.
Plane checked_plane(const char* what, Plane plane, size_t rows) {
  if (plane.data == nullptr) fail(ErrorCode::invalid_argument, "{} are at a null address", what);
  if (plane.stride < plane.row_bytes) {
    fail(ErrorCode::invalid_argument, "{} have a stride of {} bytes, but a row takes {}", what,
         plane.stride, plane.row_bytes);
  }
  if (plane.bytes < plane.row_bytes || (plane.bytes - plane.row_bytes) / plane.stride < rows - 1) {
    fail(ErrorCode::invalid_argument,
         "{} have {} bytes, too few for {} rows of {} with a stride of {}", what, plane.bytes, rows,
         plane.row_bytes, plane.stride);
  }
  plane.bytes = (rows - 1) * plane.stride + plane.row_bytes;
  return plane;
}

Plane chroma_plane(const plait_frame& frame, const Plane& luma) {
  const size_t row_bytes = round_up<size_t>(frame.width, 2);
  Plane plane{static_cast<const uint8_t*>(frame.chroma),
              frame.chroma_stride != 0 ? frame.chroma_stride : std::max(luma.stride, row_bytes),
              row_bytes, frame.chroma_bytes};
  if (frame.chroma == nullptr) {
    const size_t padding = std::min(luma.stride - luma.row_bytes, frame.bytes - luma.bytes);
    plane.data = luma.data + luma.bytes + padding;
    plane.bytes = frame.bytes - luma.bytes - padding;
  }
  return checked_plane("the frame's chroma samples", plane, divide_up(frame.height, 2));
}

}  // namespace

Frame checked_frame(const plait_frame& frame) {
  const auto [packing, pixel_bytes, is_reversed] =
      entry_for(kPixelFormats, frame.format, "plait_pixel_format");
  Frame checked{{frame.width, frame.height}, packing, is_reversed};
  check_size("the frame", checked.size);
  const size_t row_bytes = round_up(frame.width, packing == Packing::yuyv ? 2 : 1) * pixel_bytes;
  const Plane pixels{static_cast<const uint8_t*>(frame.data),
                     frame.stride != 0 ? frame.stride : row_bytes, row_bytes, frame.bytes};
  checked.pixels = checked_plane("the frame's pixels", pixels, frame.height);
  if (packing == Packing::semi_planar) {
    checked.chroma = chroma_plane(frame, checked.pixels);
  } else if (frame.chroma != nullptr) {
    fail(ErrorCode::invalid_argument, "only an NV12 or NV21 frame has a plane of chroma");
  }
  checked.yuv = yuv_factors(frame, is_reversed);
  return checked;
}

}  // namespace plait::frames
