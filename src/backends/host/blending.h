// The filters of Interpolate and GridSample, in double precision. The reference kernels consist of
// these. The fast ones take their weights from them, or each result that they cannot give.
#pragma once

#include "graph/ops/casts.h"
#include "graph/ops/sampling.h"

namespace plait {

// A filter that blends, around `centre`, and made `width` times as wide.
struct BlendFilter {
  static constexpr double kUsualSlope = -0.75;

  Interpolation kind;
  double centre;
  double cubic_slope = kUsualSlope;
  double width = 1;

  // Calls `visit(position, weight)` wherever the weight is not zero.
  template <class Visit>
  void for_each_tap(const Visit& visit) const {
    const double reach = (kind == Interpolation::cubic ? 2 : 1) * width;
    const auto last = saturated<int32_t>(std::floor(centre + reach));
    for (int64_t at = saturated<int32_t>(std::ceil(centre - reach)); at <= last; ++at) {
      const double weight = weight_at(std::abs(static_cast<double>(at) - centre) / width);
      if (weight != 0) visit(at, weight);
    }
  }

  // The cubic one is Keys's.
  double weight_at(double distance) const {
    if (kind == Interpolation::linear) return std::max(0.0, 1 - distance);
    if (distance >= 2) return 0;
    if (distance > 1) return cubic_slope * (distance - 1) * (distance - 2) * (distance - 2);
    return (distance - 1) * ((cubic_slope + 2) * distance * distance - distance - 1);
  }
};

// Calls `visit(position in the input, weight)` for each tap around a source. The weights are yet to
// be divided by their sum.
template <class Visit>
void for_each_resizing_tap(const Interpolate& op, const Interpolate::Axis& axis, float source,
                           const Visit& visit) {
  const double width = op.antialias ? std::max(1.0, 1.0 / axis.scale) : 1;
  BlendFilter{op.kind, source, op.cubic_slope, width}.for_each_tap([&](int64_t at, double weight) {
    const int64_t inside = std::clamp<int64_t>(at, 0, axis.input - 1);
    if (inside == at || !op.excludes_outside) visit(inside, weight);
  });
}

class GridSampler {
 public:
  GridSampler(const GridSample& op, const Node& node, const std::byte* x, const std::byte* grid)
      : op_(op), node_(node), points_(product(node.output().shape, 2)), x_(x), grid_(grid) {}

  // The output's element of that index.
  double operator()(int64_t index) const;

 private:
  double sample(int64_t point, size_t axis, int64_t index) const;
  double brought_inside(double at, double length) const;

  const GridSample& op_;
  const Node& node_;
  int64_t points_;
  const std::byte* x_;
  const std::byte* grid_;
};

}  // namespace plait
