#include "backends/host/blending.h"

namespace plait {

double GridSampler::operator()(int64_t index) const {
  const int64_t plane = index / points_;
  return sample(plane / node_.input().shape[1] * points_ + index % points_, 2, plane);
}

// `index` is of the slice that the axes before this one have chosen.
double GridSampler::sample(int64_t point, size_t axis, int64_t index) const {
  const Shape& shape = node_.input().shape;
  if (axis == shape.size()) return element_as<double>(node_.input().dtype, x_, index);
  const auto length = static_cast<double>(shape[axis]);
  const int64_t coordinate = point * (std::ssize(shape) - 2) + (shape.size() - 1 - axis);
  const double unit = (element_as<double>(node_.input(1).dtype, grid_, coordinate) + 1) / 2;
  double centre =
      static_cast<float>(op_.aligns_corners ? unit * (length - 1) : unit * length - 0.5);
  if (std::isnan(centre)) return centre;
  // A cubic filter keeps its place, and only its taps are brought inside.
  if (op_.kind != Interpolation::cubic) centre = brought_inside(centre, length);
  double sum = 0;
  const auto add_tap = [&](auto position, double weight) {
    const double at = brought_inside(static_cast<double>(position), length);
    if (!(at >= 0 && at < length)) return;
    sum += weight * sample(point, axis + 1, index * shape[axis] + static_cast<int64_t>(at));
  };
  op_.kind == Interpolation::nearest ? add_tap(std::nearbyint(centre), 1)
                                     : BlendFilter{op_.kind, centre}.for_each_tap(add_tap);
  return sum;
}

double GridSampler::brought_inside(double at, double length) const {
  if (op_.beyond == GridSample::Beyond::zeros) return at;
  const double margin = op_.aligns_corners ? 0 : 0.5;
  const double period = 2 * (length - 1 + 2 * margin);
  if (op_.beyond == GridSample::Beyond::reflection && period > 0) {
    at = std::abs(std::remainder(at + margin, period)) - margin;
  }
  return std::clamp(at, 0.0, length - 1);
}

}  // namespace plait
