#include "frames/filter.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"

namespace plait::frames {
namespace {

struct Triangle {
  Triangle(const Scaling& scaling, int64_t target) {
    const double ratio = static_cast<double>(scaling.from) / static_cast<double>(scaling.to);
    radius = scaling.antialias ? std::max(ratio, 1.0) : 1;
    centre = (static_cast<double>(target) + 0.5) * ratio - 0.5;
    first = std::max<int64_t>(0, std::llround(std::floor(centre - radius)) + 1);
    end = std::min<int64_t>(scaling.from, std::llround(std::ceil(centre + radius)));
  }

  double height_at(int64_t pixel) const {
    return radius - std::abs(static_cast<double>(pixel) - centre);
  }

  double radius;
  double centre;
  int64_t first;
  int64_t end;
};

}  // namespace

void Filter::prepare(const Scaling& scaling) {
  if (scaling == scaling_) return;
  scaling_ = {};  // in case memory runs out
  runs_.resize(scaling.to);
  most_taps_ = 0;
  for (int64_t target = 0; target < scaling.to; ++target) {
    const Triangle triangle(scaling, target);
    runs_[target] = {static_cast<int32_t>(scaling.start + triangle.first),
                     static_cast<int32_t>(triangle.end - triangle.first)};
    most_taps_ = std::max<int64_t>(most_taps_, runs_[target].count);
  }
  weights_.resize(scaling.to * most_taps_);
  for (int64_t target = 0; target < scaling.to; ++target) {
    const Triangle triangle(scaling, target);
    double total = 0;
    for (int64_t i = triangle.first; i < triangle.end; ++i) total += triangle.height_at(i);
    float* weight = &weights_[target * most_taps_];
    for (int64_t i = triangle.first; i < triangle.end; ++i) {
      *weight++ = static_cast<float>(triangle.height_at(i) / total);
    }
  }
  scaling_ = scaling;
}

// What no tap fills has the weight 0, and a column that exists.
void PairedFilter::prepare(const Scaling& scaling) {
  if (scaling == scaling_) return;
  scaling_ = {};
  filter_.prepare(scaling);
  const int64_t count = divide_up(filter_.most_taps(), 2);
  const int64_t pitch = round_up(scaling.to, kMostLanes);
  const int64_t entries = count * pitch;
  columns_.assign(entries, 0);
  weights_.assign(2 * entries, 0);
  for (int64_t x = 0; x < scaling.to; ++x) {
    const auto [first, weights] = filter_.taps(x);
    for (int64_t tap = 0; tap < std::ssize(weights); ++tap) {
      const int64_t entry = tap / 2 * pitch + x;
      columns_[entry] = static_cast<int32_t>(first + tap / 2 * 2);
      weights_[tap % 2 * entries + entry] = weights[tap];
    }
  }
  pairs_ = {columns_.data(), weights_.data(), &weights_[entries],      count,
            scaling.to,      pitch,           filter_.most_taps() == 1};
  scaling_ = scaling;
}

}  // namespace plait::frames
