#include "backends/reference/families.h"
#include "backends/reference/numbers.h"

namespace plait::reference {
namespace {

// A filter that blends, around `centre`, and made `width` times as wide.
struct BlendFilter {
  Interpolation kind;
  double centre;
  double cubic_slope = -0.75;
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

class Interpolator {
 public:
  Interpolator(const Interpolate& op, const Call& call)
      : op_(op), call_(call), axes_(op.axes(call)), read_(call) {}

  void run() {
    const bool copies =
        op_.kind == Interpolation::nearest && !call_.has_input(Interpolate::kRegion);
    const size_t size = size_of(call_.output().dtype);
    for_each_position(call_.output().shape, [&](int64_t index, const Coordinates& at) {
      const bool is_inside = locate(at);
      if (copies)
        return copy_bytes(call_.out() + index * size, call_.in() + nearest() * size, size);
      const RealWriter write(call_);
      if (!is_inside) return write(index, op_.outside);
      write(index, op_.kind == Interpolation::nearest ? read_(nearest()) : blend(0, 0));
    });
  }

 private:
  // Returns false if a region leaves the input there.
  bool locate(const Coordinates& at) {
    at_ = at;
    const auto* region = call_.in<float>(Interpolate::kRegion);
    const int64_t listed = call_.input(Interpolate::kTarget).elements();
    for (size_t i = 0; i < axes_.size(); ++i) {
      const Interpolate::Axis& axis = axes_[i];
      if (region == nullptr || axis.listed < 0) {
        if (!axis.is_unchanged()) sources_[i] = op_.source(axis, at[i]);
        continue;
      }
      sources_[i] = op_.source(axis, at[i], region[axis.listed], region[listed + axis.listed]);
      if (!(sources_[i] >= 0 && sources_[i] <= static_cast<float>(axis.input - 1))) return false;
    }
    return true;
  }

  int64_t step_into(size_t axis, int64_t index, int64_t position) const {
    return index * axes_[axis].input + std::clamp<int64_t>(position, 0, axes_[axis].input - 1);
  }

  // Whether each position along the axis stays where it is.
  bool keeps(size_t axis) const {
    const bool is_cropped = call_.has_input(Interpolate::kRegion) && axes_[axis].listed >= 0;
    return axes_[axis].is_unchanged() && !is_cropped;
  }

  int64_t nearest() const {
    int64_t index = 0;
    for (size_t i = 0; i < axes_.size(); ++i) {
      index = step_into(i, index, keeps(i) ? at_[i] : op_.nearest(axes_[i], sources_[i]));
    }
    return index;
  }

  // `index` is of the slice that the axes before this one have chosen.
  double blend(size_t axis, int64_t index) const {
    if (axis == axes_.size()) return read_(index);
    const auto value_at = [&](int64_t at) { return blend(axis + 1, step_into(axis, index, at)); };
    if (keeps(axis)) return value_at(at_[axis]);
    if (op_.blends_neighbours()) {
      const auto [low, high, weight] = Resize::Sample::at(sources_[axis], axes_[axis].input);
      return value_at(low) * (1 - double{weight}) + value_at(high) * weight;
    }
    const double width = op_.antialias ? std::max(1.0, 1.0 / axes_[axis].scale) : 1;
    double sum = 0;
    double weights = 0;
    const BlendFilter filter{op_.kind, sources_[axis], op_.cubic_slope, width};
    filter.for_each_tap([&](int64_t position, double weight) {
      if (op_.excludes_outside && (position < 0 || position >= axes_[axis].input)) return;
      sum += weight * value_at(position);
      weights += weight;
    });
    return sum / weights;
  }

  const Interpolate& op_;
  const Call& call_;
  Interpolate::Axes axes_;
  RealReader read_;
  Coordinates at_;  // in the output
  std::array<float, kMaxRank> sources_{};
};

void compute(const Interpolate& op, const Call& call) { Interpolator(op, call).run(); }

class GridSampler {
 public:
  GridSampler(const GridSample& op, const Call& call)
      : op_(op), shape_(call.input().shape), x_(call, 0), grid_(call, 1) {}

  // `index` is of the slice that the axes before this one have chosen.
  double sample(int64_t point, size_t axis, int64_t index) const {
    if (axis == shape_.size()) return x_(index);
    const auto length = static_cast<double>(shape_[axis]);
    const auto coordinates = static_cast<int64_t>(shape_.size() - 2);
    const double unit = (grid_(point * coordinates + (shape_.size() - 1 - axis)) + 1) / 2;
    double centre =
        static_cast<float>(op_.aligns_corners ? unit * (length - 1) : unit * length - 0.5);
    if (std::isnan(centre)) return centre;
    // A cubic filter keeps its place, and only its taps are brought inside.
    if (op_.kind != Interpolation::cubic) centre = brought_inside(centre, length);
    double sum = 0;
    const auto add_tap = [&](auto position, double weight) {
      const double at = brought_inside(static_cast<double>(position), length);
      if (!(at >= 0 && at < length)) return;
      sum += weight * sample(point, axis + 1, index * shape_[axis] + static_cast<int64_t>(at));
    };
    op_.kind == Interpolation::nearest ? add_tap(std::nearbyint(centre), 1)
                                       : BlendFilter{op_.kind, centre}.for_each_tap(add_tap);
    return sum;
  }

 private:
  double brought_inside(double at, double length) const {
    if (op_.beyond == GridSample::Beyond::zeros) return at;
    const double margin = op_.aligns_corners ? 0 : 0.5;
    const double period = 2 * (length - 1 + 2 * margin);
    if (op_.beyond == GridSample::Beyond::reflection && period > 0) {
      at = std::abs(std::remainder(at + margin, period)) - margin;
    }
    return std::clamp(at, 0.0, length - 1);
  }

  const GridSample& op_;
  const Shape& shape_;
  RealReader x_;
  RealReader grid_;
};

void compute(const GridSample& op, const Call& call) {
  const Shape& y = call.output().shape;
  const int64_t points = product(y, 2);
  const GridSampler sampler(op, call);
  const RealWriter write(call);
  for_each_position({y[0], y[1], points}, [&](int64_t index, const Coordinates& at) {
    write(index, sampler.sample(at[0] * points + at[2], 2, index / points));
  });
}

}  // namespace

void evaluate(const OneOf<SamplingOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
