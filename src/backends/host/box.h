// An upright rectangle, as detectors speak of it.
#pragma once

#include <algorithm>

namespace plait {

struct Box {
  float top;
  float left;
  float bottom;
  float right;

  float height() const { return bottom - top; }
  float width() const { return right - left; }
  float area() const { return height() * width(); }
};

// From two opposite corners, or else from the centre and the size.
inline Box upright_box(const float* numbers, bool centred) {
  const auto span = [&](int axis) -> std::pair<float, float> {
    const float a = numbers[axis];
    const float b = numbers[axis + 2];
    if (centred) return {a - b / 2, a + b / 2};
    return std::minmax(a, b);
  };
  const auto [top, bottom] = span(0);
  const auto [left, right] = span(1);
  return {top, left, bottom, right};
}

// Intersection over union.
inline float overlap_of(const Box& a, const Box& b) {
  if (a.area() <= 0 || b.area() <= 0) return 0;
  const float height = std::min(a.bottom, b.bottom) - std::max(a.top, b.top);
  const float width = std::min(a.right, b.right) - std::max(a.left, b.left);
  const float shared = std::max(height, 0.0F) * std::max(width, 0.0F);
  return shared / (a.area() + b.area() - shared);
}

}  // namespace plait
