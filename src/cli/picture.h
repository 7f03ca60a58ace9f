// Decodes JPEG, PNG and BMP pictures, and resizes them.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace plait::cli {

// Rows of pixels with interleaved channels, from 0 to 255.
struct Picture {
  int64_t height;
  int64_t width;
  int64_t channels;
  std::vector<float> values;
};

bool is_picture(std::string_view content);

// Upright, and grey (1 channel) or RGB (3), whatever the file holds. Transparency is dropped.
Picture decode_picture(std::string_view content, int channels);

// With a triangle filter that widens as the picture shrinks, so that every pixel counts.
Picture resized(const Picture& picture, int64_t height, int64_t width);

}  // namespace plait::cli
