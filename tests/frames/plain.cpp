#include "plain.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace plait::test {
namespace {

using Rgb = std::array<double, 3>;

// Inverts the standards' definitions of luma and of the two colour differences.
Rgb from_yuv(const plait_frame& frame, int y, int u, int v, bool is_grey) {
  const double red_share = std::array{0.299, 0.2126, 0.2627}[frame.matrix];
  const double blue_share = std::array{0.114, 0.0722, 0.0593}[frame.matrix];
  const double luma = frame.full_range ? y / 255.0 : std::max(y - 16, 0) / 219.0;
  const auto difference = [&](int c) {
    return is_grey ? 0 : (c - 128) / (frame.full_range ? 255.0 : 224.0);
  };
  const double red = luma + 2 * (1 - red_share) * difference(v);
  const double blue = luma + 2 * (1 - blue_share) * difference(u);
  const double green = (luma - red_share * red - blue_share * blue) / (1 - red_share - blue_share);
  Rgb rgb{red, green, blue};
  for (double& colour : rgb) colour = 255 * std::clamp(colour, 0.0, 1.0);
  return rgb;
}

Rgb pixel_at(const plait_frame& frame, int x, int y, bool is_grey) {
  const uint8_t* row = static_cast<const uint8_t*>(frame.data) + y * frame.stride;
  const auto rgb = [&](int r, int g, int b) {
    return Rgb{1.0 * row[r], 1.0 * row[g], 1.0 * row[b]};
  };
  const auto chroma = [&](int i) {
    return static_cast<const uint8_t*>(frame.chroma)[y / 2 * frame.chroma_stride + x / 2 * 2 + i];
  };
  switch (frame.format) {
    case PLAIT_RGB: return rgb(3 * x, 3 * x + 1, 3 * x + 2);
    case PLAIT_BGR: return rgb(3 * x + 2, 3 * x + 1, 3 * x);
    case PLAIT_RGBA: return rgb(4 * x, 4 * x + 1, 4 * x + 2);
    case PLAIT_BGRA: return rgb(4 * x + 2, 4 * x + 1, 4 * x);
    case PLAIT_GREY: return rgb(x, x, x);
    case PLAIT_NV12: return from_yuv(frame, row[x], chroma(0), chroma(1), is_grey);
    case PLAIT_NV21: return from_yuv(frame, row[x], chroma(1), chroma(0), is_grey);
    case PLAIT_YUYV: break;
  }
  return from_yuv(frame, row[2 * x], row[x / 2 * 4 + 1], row[x / 2 * 4 + 3], is_grey);
}

// Each pixel that counts for `target`, with its weight.
std::vector<std::pair<int, double>> weighed(int target, int from, int to, bool antialias) {
  const double ratio = 1.0 * from / to;
  const double radius = antialias ? std::max(ratio, 1.0) : 1;
  std::vector<std::pair<int, double>> pixels;
  for (int i = 0; i < from; ++i) {
    const double weight = radius - std::abs(i + 0.5 - (target + 0.5) * ratio);
    if (weight > 0) pixels.emplace_back(i, weight);
  }
  return pixels;
}

Rgb resized_pixel(const plait_frame& frame, const frames::Fit& fit,
                  const plait_frame_options& options, int x, int y, bool is_grey) {
  const plait_area& source = fit.source;
  const plait_area& target = fit.target;
  if (x < 0 || x >= target.width || y < 0 || y >= target.height) {
    return {1.0 * options.padding[0], 1.0 * options.padding[1], 1.0 * options.padding[2]};
  }
  Rgb sum{};
  double total = 0;
  const auto columns = weighed(x, source.width, target.width, options.antialias);
  for (const auto& [row, down] : weighed(y, source.height, target.height, options.antialias)) {
    for (const auto& [column, across] : columns) {
      const Rgb pixel = pixel_at(frame, source.left + column, source.top + row, is_grey);
      for (int i = 0; i < 3; ++i) sum[i] += down * across * pixel[i];
      total += down * across;
    }
  }
  return {sum[0] / total, sum[1] / total, sum[2] / total};
}

}  // namespace

std::vector<double> plain_pixels(const plait_frame& frame, const frames::Fit& fit,
                                 const plait_frame_options& options, bool is_grey) {
  std::vector<double> values;
  for (int y = 0; y < fit.input_height; ++y) {
    for (int x = 0; x < fit.input_width; ++x) {
      const auto [r, g, b] =
          resized_pixel(frame, fit, options, x - fit.target.left, y - fit.target.top, is_grey);
      if (is_grey) {
        values.push_back(0.299 * r + 0.587 * g + 0.114 * b);
      } else {
        values.insert(values.end(), {r, g, b});
      }
    }
  }
  return values;
}

}  // namespace plait::test
