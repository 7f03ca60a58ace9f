// Decodes JPEG, PNG and BMP pictures, resizes them, and saves them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace plait::cli {

// Rows of pixels with interleaved channels, from 0 to 255.
struct Picture {
  int64_t height;
  int64_t width;
  int64_t channels;
  std::vector<float> values;
  bool lost_transparency = false;  // some pixel of the file was not opaque
};

bool is_picture(std::string_view content);
// Of which decoding keeps the upper 8.
bool has_16_bits(std::string_view content);

// Upright, and grey (1 channel) or RGB (3), whatever the file holds. Transparency is dropped.
Picture decode_picture(std::string_view content, int channels);

// With a triangle filter that widens as the picture shrinks, so that every pixel counts.
Picture resized(const Picture& picture, int64_t height, int64_t width);

// As JPEG if the path's extension says so, and otherwise as PNG.
void write_picture(const std::string& path, const Picture& picture);

}  // namespace plait::cli
