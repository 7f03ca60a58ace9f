#include "input/picture/picture.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/file.h"
#include "import/foreign.h"
#include "input/extension.h"
#include "input/picture/resample.h"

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

}  // namespace

bool is_picture(std::string_view content) {
  const std::string_view kind = known_format(content);
  return kind == kJpegFormat || kind == kPngFormat || kind == kWebpFormat || kind == kBmpFormat;
}

PictureReader::PictureReader(std::string_view content, bool as_grey)
    : decoder_(open_picture(content, as_grey)), orientation_(orientation_of(decoder_->exif())) {
  constexpr int64_t kLongestSide = 1'000'000;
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
void PictureReader::read(PictureSize size, FunctionRef<void(int64_t, const Pixel&)> take) {
  const PictureSize stored = turned(size);
  const auto read_row = [&](std::span<Pixel> row) {
    decoder_->read_row(row);
    has_transparency_ |= std::ranges::any_of(row, [](const Pixel& p) { return p[3] < kOpaque; });
  };
  resample(decoder_->size(), stored, read_row, [&](int64_t row, std::span<const Pixel> pixels) {
    const int64_t y = orientation_.flip_rows ? stored.height - 1 - row : row;
    for (int64_t column = 0; column < stored.width; ++column) {
      const int64_t x = orientation_.flip_columns ? stored.width - 1 - column : column;
      take(orientation_.transpose ? x * size.width + y : y * size.width + x, pixels[column]);
    }
  });
}

Picture decode_picture(std::string_view content) {
  PictureReader reader(content, /*as_grey=*/false);
  const auto [width, height] = reader.size();
  Picture picture{width, height, std::vector<uint8_t>(width * height * Picture::kChannels)};
  reader.read(reader.size(), [&](int64_t position, const Pixel& pixel) {
    for (int i = 0; i < Picture::kChannels; ++i) {
      picture.values[position * Picture::kChannels + i] = static_cast<uint8_t>(std::rint(pixel[i]));
    }
  });
  return picture;
}

void write_picture(const std::string& path, const Picture& picture) {
  write_file(path, (has_extension(path, {".jpg", ".jpeg"}) ? encode_jpeg : encode_png)(picture));
}

}  // namespace plait::cli
