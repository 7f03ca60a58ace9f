// A picture's file as a source of rows, so that a large photo need never be in memory whole.
//
// libjpeg and libpng report an error by a callback that must not return. Ours throw, and the
// exception passes through their frames, which own nothing that the decoder's destructor would not
// free.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace plait::cli {

// Red, green, blue and opacity, each from 0 to 255.
using Pixel = std::array<float, 4>;

inline constexpr float kOpaque = 255;

struct PictureSize {
  int64_t width;
  int64_t height;
};

class Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  // As stored, which need not be upright.
  virtual PictureSize size() const = 0;
  // Empty if there is none.
  virtual std::string_view exif() const { return {}; }
  // The next, from the top. Nothing that grows with the picture is allocated before the first.
  virtual void read_row(std::span<Pixel> row) = 0;
};

// Each reads the header. `content` must outlive the result.
std::unique_ptr<Decoder> open_jpeg(std::string_view content, bool as_grey);
std::unique_ptr<Decoder> open_png(std::string_view content);
std::unique_ptr<Decoder> open_webp(std::string_view content);
std::unique_ptr<Decoder> open_bmp(std::string_view content);

// From samples of 8 or 16 bits: grey or RGB, with opacity if the number of `channels` is even.
template <class Sample>
void widen_samples(const Sample* samples, int channels, std::span<Pixel> row) {
  const auto at = [&](int i) { return samples[i] / (sizeof(Sample) == 1 ? 1.0F : 257.0F); };
  const int step = channels >= 3 ? 1 : 0;
  for (Pixel& pixel : row) {
    pixel = {at(0), at(step), at(2 * step), channels % 2 == 0 ? at(channels - 1) : kOpaque};
    samples += channels;
  }
}

}  // namespace plait::cli
