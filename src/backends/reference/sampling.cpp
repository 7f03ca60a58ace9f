#include "backends/host/blending.h"
#include "backends/reference/families.h"
#include "backends/reference/numbers.h"

namespace plait::reference {
namespace {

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
    double sum = 0;
    double weights = 0;
    for_each_resizing_tap(op_, axes_[axis], sources_[axis], [&](int64_t position, double weight) {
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

void compute(const GridSample& op, const Call& call) {
  const GridSampler sample(op, call, call.in(0), call.in(1));
  const RealWriter write(call);
  for (int64_t i = 0, count = call.output().elements(); i < count; ++i) write(i, sample(i));
}

}  // namespace

void evaluate(const OneOf<SamplingOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
