// The clamp that many operations apply to their result: ReLU, ReLU6 and their kin.
#pragma once

#include <algorithm>
#include <limits>

namespace plait {

struct Activation {
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();

  static constexpr Activation relu() { return {.min = 0}; }
  static constexpr Activation relu6() { return {0, 6}; }

  // NaN passes through.
  float apply(float value) const { return std::clamp(value, min, max); }
  // The one clamp that equals this one followed by `next`.
  Activation then(Activation next) const { return {next.apply(min), next.apply(max)}; }
  bool is_identity() const { return *this == Activation{}; }
  bool operator==(const Activation&) const = default;
};

}  // namespace plait
