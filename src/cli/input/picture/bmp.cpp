// Uncompressed BMP. It needs no library, since its rows are read where they lie in the file.
#include <cstdlib>
#include <vector>

#include "base/error.h"
#include "input/binary.h"
#include "input/picture/decoder.h"

namespace plait::cli {
namespace {

void expect_sound_bmp(bool is_sound) {
  if (!is_sound) fail(ErrorCode::invalid_argument, "the BMP picture is truncated or damaged");
}

class BmpDecoder final : public Decoder {
 public:
  explicit BmpDecoder(std::string_view content) : content_(content), header_bytes_(field(14, 4)) {
    const size_t side_bytes = is_from_os2() ? 2 : 4;
    width_ = static_cast<int32_t>(field(18, side_bytes));
    height_ = static_cast<int32_t>(field(18 + side_bytes, side_bytes));
    bits_ = field(20 + 2 * side_bytes, 2);
    expect_sound_bmp(width_ > 0 && (bits_ == 24 || (std::has_single_bit(bits_) && bits_ <= 32)));
    read_masks();
    if (bits_ <= 8) read_palette();
    const size_t start = field(10, 4);
    expect_sound_bmp(start <= content.size() &&
                     size().height <= (content.size() - start) / stride());
    rows_ = content.substr(start);
  }

  PictureSize size() const override { return {width_, std::abs(height_)}; }

  void read_row(std::span<Pixel> row) override {
    const int64_t y = rows_read_++;
    const std::string_view stored = rows_.substr((height_ < 0 ? y : height_ - 1 - y) * stride());
    for (size_t x = 0; x < row.size(); ++x) {
      const size_t word = number_at(stored, x * bits_ / 8, (bits_ + 7) / 8, std::endian::little);
      // Within a byte, the first pixel has the highest bits.
      row[x] = bits_ <= 8 ? palette_[(word >> (8 - bits_ - x * bits_ % 8)) % palette_.size()]
                          : masked_pixel(word);
    }
  }

 private:
  size_t field(size_t position, size_t size) const {
    return number_at(content_, position, size, std::endian::little);
  }

  bool is_from_os2() const { return header_bytes_ == 12; }
  size_t stride() const { return (width_ * bits_ + 31) / 32 * 4; }

  void read_masks() {
    constexpr size_t kPlain = 0;
    constexpr size_t kMasked = 3;
    const size_t compression = is_from_os2() ? kPlain : field(30, 4);
    if (compression == kMasked) {
      masks_ = {field(54, 4), field(58, 4), field(62, 4), header_bytes_ >= 56 ? field(66, 4) : 0};
    } else if (compression != kPlain) {
      fail(ErrorCode::unsupported, "the BMP picture is compressed; save it as PNG");
    } else if (bits_ == 16) {
      masks_ = {0x7c00, 0x3e0, 0x1f, 0};
    }
  }

  void read_palette() {
    const size_t entry_bytes = is_from_os2() ? 3 : 4;
    for (size_t i = 0; i < size_t{1} << bits_; ++i) {
      palette_.push_back(masked_pixel(field(14 + header_bytes_ + i * entry_bytes, 3)));
    }
  }

  Pixel masked_pixel(size_t word) const {
    Pixel pixel{0, 0, 0, kOpaque};
    for (size_t i = 0; i < pixel.size(); ++i) {
      if (masks_[i] != 0) pixel[i] = static_cast<float>(255.0 * (word & masks_[i]) / masks_[i]);
    }
    return pixel;
  }

  std::string_view content_;
  size_t header_bytes_;
  int64_t width_ = 0;
  int64_t height_ = 0;  // negative if the top row comes first
  size_t bits_ = 0;     // of a pixel
  std::array<size_t, 4> masks_{0xff0000, 0xff00, 0xff, 0};
  std::vector<Pixel> palette_;
  std::string_view rows_;
  int64_t rows_read_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> open_bmp(std::string_view content) {
  return std::make_unique<BmpDecoder>(content);
}

}  // namespace plait::cli
