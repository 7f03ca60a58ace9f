#include "input/picture/resample.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <vector>

namespace plait::cli {
namespace {

// The pixels along an axis that make up one of the result.
struct Taps {
  int64_t first;
  std::vector<float> weights;
};

Taps taps_of(int64_t target, int64_t from, int64_t to) {
  const double ratio = static_cast<double>(from) / static_cast<double>(to);
  const double radius = std::max(ratio, 1.0);
  const double centre = (static_cast<double>(target) + 0.5) * ratio - 0.5;
  const auto first = std::max<int64_t>(0, std::llround(std::floor(centre - radius)) + 1);
  const auto end = std::min<int64_t>(from, std::llround(std::ceil(centre + radius)));
  const auto weight = [&](int64_t i) { return radius - std::abs(static_cast<double>(i) - centre); };
  double total = 0;
  for (int64_t i = first; i < end; ++i) total += weight(i);
  Taps taps{first, std::vector<float>(end - first)};
  for (int64_t i = first; i < end; ++i) {
    taps.weights[i - first] = static_cast<float>(weight(i) / total);
  }
  return taps;
}

Pixel plus_weighted(Pixel sum, float weight, const Pixel& pixel) {
  for (size_t i = 0; i < sum.size(); ++i) sum[i] += weight * pixel[i];
  return sum;
}

std::vector<Pixel> resampled_row(std::span<const Pixel> row, const std::vector<Taps>& columns) {
  std::vector<Pixel> result(columns.size());
  for (size_t x = 0; x < columns.size(); ++x) {
    const Pixel* source = &row[columns[x].first];
    Pixel sum{};
    for (const float weight : columns[x].weights) sum = plus_weighted(sum, weight, *source++);
    result[x] = sum;
  }
  return result;
}

}  // namespace

void resample(PictureSize from, PictureSize to, FunctionRef<void(std::span<Pixel>)> read,
              FunctionRef<void(int64_t, std::span<const Pixel>)> write) {
  std::vector<Taps> columns(to.width);
  for (int64_t x = 0; x < to.width; ++x) columns[x] = taps_of(x, from.width, to.width);
  std::vector<Pixel> original(from.width);
  std::deque<std::vector<Pixel>> window;  // rows from `top` on, already at their new width
  int64_t top = 0;
  for (int64_t y = 0; y < to.height; ++y) {
    const auto [first, weights] = taps_of(y, from.height, to.height);
    while (top + std::ssize(window) < first + std::ssize(weights)) {
      read(original);
      window.push_back(resampled_row(original, columns));
    }
    for (; top < first; ++top) window.pop_front();
    std::vector<Pixel> row(to.width);
    for (size_t i = 0; i < weights.size(); ++i) {
      const std::vector<Pixel>& source = window[i];
      for (size_t x = 0; x < row.size(); ++x) row[x] = plus_weighted(row[x], weights[i], source[x]);
    }
    write(y, row);
  }
}

}  // namespace plait::cli
