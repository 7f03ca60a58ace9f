// A picture in memory, and the files that it can be saved as.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace plait::cli {

struct Picture {
  static constexpr int kChannels = 3;

  int64_t width;
  int64_t height;
  std::vector<uint8_t> values;  // rows of RGB pixels
};

std::string encode_jpeg(const Picture& picture);
std::string encode_png(const Picture& picture);

}  // namespace plait::cli
