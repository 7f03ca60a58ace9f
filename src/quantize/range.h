// The real values that a quantized tensor is to cover.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

namespace plait::quantize {

struct Range {
  float min = 0;
  float max = 0;

  float width() const { return max - min; }
  float magnitude() const { return std::max(-min, max); }
  bool is_finite() const { return std::isfinite(width()); }
  Range joined(Range other) const { return {std::min(min, other.min), std::max(max, other.max)}; }
  Range within(Range bounds) const {
    return {std::clamp(min, bounds.min, bounds.max), std::clamp(max, bounds.min, bounds.max)};
  }
};

inline constexpr Range kAllValues{-INFINITY, INFINITY};

// It includes zero, as every encoding does. It is kAllValues if one is not finite.
Range range_of_values(std::span<const float> values);

// One for each float value that a model takes or computes. Their number and order follow from the
// model and its input shapes alone, so they can be stored and used by another process.
using Ranges = std::vector<Range>;

}  // namespace plait::quantize
