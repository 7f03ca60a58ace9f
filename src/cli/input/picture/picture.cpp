#include "input/picture/picture.h"

#include <algorithm>

#include "base/error.h"
#include "base/extension.h"
#include "base/file.h"
#include "frames/converter.h"
#include "import/foreign.h"

namespace plait::cli {
namespace {

std::unique_ptr<Decoder> open_picture(std::string_view content, bool as_grey) {
  const std::string_view kind = known_format(content);
  if (kind == kJpegFormat) return open_jpeg(content, as_grey);
  if (kind == kPngFormat) return open_png(content);
  if (kind == kWebpFormat) return open_webp(content);
  if (kind == kBmpFormat) return open_bmp(content);
  fail(ErrorCode::invalid_argument, "expected a JPEG, PNG, WebP or BMP picture");
}

// `stored` has made the elements `from` a picture that is not upright yet.
void turn_upright(const frames::Conversion& stored, Orientation orientation, const std::byte* from,
                  std::byte* to) {
  const int64_t width = stored.fit.input_width;
  const int64_t height = stored.fit.input_height;
  const size_t pixel_bytes = stored.pixel_bytes();
  for (int64_t plane = 0; plane < stored.planes(); ++plane, to += width * height * pixel_bytes) {
    for (int64_t row = 0; row < height; ++row) {
      const int64_t y = orientation.flip_rows ? height - 1 - row : row;
      for (int64_t column = 0; column < width; ++column, from += pixel_bytes) {
        const int64_t x = orientation.flip_columns ? width - 1 - column : column;
        const int64_t position = orientation.transpose ? x * height + y : y * width + x;
        copy_bytes(to + position * pixel_bytes, from, pixel_bytes);
      }
    }
  }
}

}  // namespace

bool is_picture(std::string_view content) {
  const std::string_view kind = known_format(content);
  return kind == kJpegFormat || kind == kPngFormat || kind == kWebpFormat || kind == kBmpFormat;
}

PictureReader::PictureReader(std::string_view content, bool as_grey)
    : decoder_(open_picture(content, as_grey)), orientation_(orientation_of(decoder_->exif())) {
  using frames::kLongestSide;
  constexpr int64_t kMostPixels = 500'000'000;
  const auto [width, height] = size();
  if (width * height == 0 || width * height > kMostPixels ||
      std::max(width, height) > kLongestSide) {
    fail(ErrorCode::unsupported,
         "the picture is {}x{}; expected 1 to {} pixels, and at most {} along a side", width,
         height, kMostPixels, kLongestSide);
  }
}

PictureSize PictureReader::turned(PictureSize size) const {
  return orientation_.transpose ? PictureSize{size.height, size.width} : size;
}

// The filter is symmetric, so it is the resized picture that is turned.
void PictureReader::read(const frames::Conversion& conversion, std::byte* to) {
  if (orientation_ == Orientation()) return read_as_stored(conversion, to);
  const PictureSize from = decoder_->size();
  const auto [width, height] = turned({conversion.fit.input_width, conversion.fit.input_height});
  frames::Conversion stored = conversion;
  stored.fit = frames::fit_of(PLAIT_STRETCH, {from.width, from.height}, {width, height});
  const AlignedBytes elements(stored.bytes());
  read_as_stored(stored, elements.data());
  turn_upright(stored, orientation_, elements.data(), to);
}

void PictureReader::read_as_stored(const frames::Conversion& conversion, std::byte* to) {
  const auto read_row = [&](std::span<Pixel> row) {
    decoder_->read_row(row);
    has_transparency_ |= std::ranges::any_of(row, [](const Pixel& p) { return p[3] < kOpaque; });
  };
  frames::Converter converter;
  converter.prepare(conversion, /*threads=*/1);
  converter.convert(read_row, to);
}

Picture decode_picture(std::string_view content) {
  PictureReader reader(content, /*as_grey=*/false);
  const auto [width, height] = reader.size();
  const Tensor rgb{.dtype = DType::u8, .shape = {height, width, Picture::kChannels}};
  Picture picture{width, height, std::vector<uint8_t>(rgb.bytes())};
  reader.read(frames::plan_conversion({width, height}, rgb, rgb.shape, {}),
              reinterpret_cast<std::byte*>(picture.values.data()));
  return picture;
}

void write_picture(const std::string& path, const Picture& picture) {
  write_file(path, (has_extension(path, {".jpg", ".jpeg"}) ? encode_jpeg : encode_png)(picture));
}

}  // namespace plait::cli
