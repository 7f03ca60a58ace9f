#include "input/picture.h"

#include <stb_image.h>
#include <stb_image_write.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <memory>

#include "base/error.h"
#include "base/file.h"
#include "input/exif.h"
#include "input/extension.h"

namespace plait::cli {
namespace {

// stb pads a file that ends early with zeros. Feeding it by hand shows when it asked for more.
struct Source {
  std::string_view rest;
  bool ran_out = false;

  static Source& of(void* user) { return *static_cast<Source*>(user); }

  static int read(void* user, char* data, int size) {
    Source& source = of(user);
    source.ran_out |= source.rest.empty() && size > 0;
    const size_t count = source.rest.copy(data, size);
    source.rest.remove_prefix(count);
    return static_cast<int>(count);
  }

  static void skip(void* user, int count) {
    std::string_view& rest = of(user).rest;
    rest.remove_prefix(std::min<size_t>(count, rest.size()));
  }

  static int at_end(void* user) { return of(user).rest.empty() ? 1 : 0; }
};

// Each of the `pixels` has its opacity after its channels.
Picture upright(const stbi_uc* pixels, int64_t height, int64_t width, int64_t channels,
                Orientation turn) {
  Picture picture{turn.transpose ? width : height, turn.transpose ? height : width, channels,
                  std::vector<float>(height * width * channels)};
  for (int64_t row = 0; row < height; ++row) {
    for (int64_t column = 0; column < width; ++column, pixels += channels + 1) {
      const int64_t y = turn.flip_rows ? height - 1 - row : row;
      const int64_t x = turn.flip_columns ? width - 1 - column : column;
      const int64_t target = turn.transpose ? x * height + y : y * width + x;
      std::copy_n(pixels, channels, &picture.values[target * channels]);
      picture.lost_transparency |= pixels[channels] != UINT8_MAX;
    }
  }
  return picture;
}

// Resamples the middle axis of [outer, from, inner] values to the length `to`.
std::vector<float> resample(const std::vector<float>& values, int64_t outer, int64_t from,
                            int64_t inner, int64_t to) {
  const double ratio = static_cast<double>(from) / static_cast<double>(to);
  const double radius = std::max(ratio, 1.0);
  std::vector<float> result(outer * to * inner);
  std::vector<double> weights;
  for (int64_t target = 0; target < to; ++target) {
    const double centre = (static_cast<double>(target) + 0.5) * ratio - 0.5;
    const auto first = std::max<int64_t>(0, std::llround(std::ceil(centre - radius)));
    const auto last = std::min<int64_t>(from - 1, std::llround(std::floor(centre + radius)));
    weights.clear();
    double total = 0;
    for (int64_t source = first; source <= last; ++source) {
      total += weights.emplace_back(radius - std::abs(static_cast<double>(source) - centre));
    }
    for (int64_t block = 0; block < outer; ++block) {
      float* out = &result[(block * to + target) * inner];
      for (int64_t source = first; source <= last; ++source) {
        const float* in = &values[(block * from + source) * inner];
        const auto weight = static_cast<float>(weights[source - first] / total);
        for (int64_t i = 0; i < inner; ++i) out[i] += weight * in[i];
      }
    }
  }
  return result;
}

const stbi_uc* stb_data(std::string_view content) {
  return reinterpret_cast<const stbi_uc*>(content.data());
}

int stb_size(std::string_view content) {
  return static_cast<int>(std::min<size_t>(content.size(), INT_MAX));
}

}  // namespace

bool is_picture(std::string_view content) {
  int ignored = 0;
  return stbi_info_from_memory(stb_data(content), stb_size(content), &ignored, &ignored,
                               &ignored) != 0;
}

bool has_16_bits(std::string_view content) {
  return stbi_is_16_bit_from_memory(stb_data(content), stb_size(content)) != 0;
}

Picture decode_picture(std::string_view content, int channels) {
  constexpr stbi_io_callbacks kCallbacks{Source::read, Source::skip, Source::at_end};
  Source source{content};
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load_from_callbacks(&kCallbacks, &source, &width, &height, nullptr, channels + 1),
      stbi_image_free);
  if (!pixels || source.ran_out || width <= 0 || height <= 0) {
    const char* reason = source.ran_out ? "the file is truncated" : stbi_failure_reason();
    fail(ErrorCode::invalid_argument, "expected a JPEG, PNG or BMP picture ({})",
         reason != nullptr ? reason : "it has no pixels");
  }
  return upright(pixels.get(), height, width, channels, orientation_of(content));
}

Picture resized(const Picture& picture, int64_t height, int64_t width) {
  const int64_t channels = picture.channels;
  const std::vector<float> rows =
      resample(picture.values, 1, picture.height, picture.width * channels, height);
  return {height, width, channels, resample(rows, height, picture.width, channels, width)};
}

void write_picture(const std::string& path, const Picture& picture) {
  constexpr int kJpegQuality = 95;  // above 90 colours keep their resolution, and captions legible
  const std::vector<uint8_t> pixels(picture.values.begin(), picture.values.end());
  const auto width = static_cast<int>(picture.width);
  const auto height = static_cast<int>(picture.height);
  const auto channels = static_cast<int>(picture.channels);
  std::string file;
  const auto append = [](void* text, void* data, int size) {
    static_cast<std::string*>(text)->append(static_cast<const char*>(data), size);
  };
  const int succeeded =
      has_extension(path, {".jpg", ".jpeg"})
          ? stbi_write_jpg_to_func(append, &file, width, height, channels, pixels.data(),
                                   kJpegQuality)
          : stbi_write_png_to_func(append, &file, width, height, channels, pixels.data(), 0);
  if (succeeded == 0) fail(ErrorCode::io, "cannot encode the picture for '{}'", path);
  write_file(path, file);
}

}  // namespace plait::cli
