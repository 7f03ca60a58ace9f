// Sampling at the points of a grid. The lanes run along the points, whose taps are worked out once
// and then serve every channel.
#pragma once

#include "backends/cpu/kernels/weighing.h"

namespace plait::cpu {
namespace {

// Where the taps of some points lie along one axis, and what they weigh.
class GridAxis {
 public:
  static constexpr int kMostTaps = 4;

  GridAxis(const GridArgs& args, int axis)
      : args_(args), last_(static_cast<float>(args.lengths[axis] - 1)) {}

  // A point that is too far for float32, or NaN, gets weights of NaN.
  PLAIT_INLINE void locate(Floats centre, Ints* positions, Floats* weights) const {
    const auto is_near = hn::Abs(centre) <= splat(float{kLongestGridAxis});
    centre = hn::IfThenElseZero(is_near, centre);
    // A cubic filter keeps its place, and only its taps are brought inside.
    if (args_.axis_taps < kMostTaps && args_.edge != GridEdge::zeros) centre = inside(centre);
    Floats at = weigh_taps(centre, weights);
    for (int tap = 0; tap < args_.axis_taps; ++tap, at += splat(1.0F)) {
      const Floats position = args_.axis_taps < kMostTaps ? clamped(at) : inside(at);
      if (args_.edge == GridEdge::zeros)
        weights[tap] = hn::IfThenElseZero(position == at, weights[tap]);
      weights[tap] = hn::IfThenElse(is_near, weights[tap], splat(__builtin_nanf("")));
      positions[tap] = hn::ConvertTo(kInts, position);
    }
  }

 private:
  PLAIT_INLINE Floats clamped(Floats at) const { return clamp(at, splat(0.0F), splat(last_)); }

  PLAIT_INLINE Floats inside(Floats at) const {
    const float margin = args_.aligns_corners ? 0 : 0.5F;
    const float period = 2 * (last_ + 2 * margin);
    if (args_.edge != GridEdge::reflects || period == 0) return clamped(at);
    at -= hn::Round(at * splat(1 / period)) * splat(period);
    at = hn::Max(at, splat(-2 * margin) - at);
    return clamped(hn::Min(at, splat(2 * (last_ + margin)) - at));
  }

  // Returns the position of the first.
  PLAIT_INLINE Floats weigh_taps(Floats centre, Floats* weights) const {
    const Floats one = splat(1.0F);
    if (args_.axis_taps == 1) {
      weights[0] = one;
      return hn::Round(centre);
    }
    const Floats low = hn::Floor(centre);
    const Floats past = centre - low;
    const Floats rest = low + one - centre;
    if (args_.axis_taps == 2) {
      weights[0] = rest;
      weights[1] = past;
      return low;
    }
    const Floats slope = splat(args_.cubic_slope);
    const Floats steep = splat(args_.cubic_slope + 2);
    weights[0] = slope * past * rest * rest;
    weights[1] = rest * (one + past - steep * past * past);
    weights[2] = past * (one + rest - steep * rest * rest);
    weights[3] = slope * rest * past * past;
    return low - one;
  }

  const GridArgs& args_;
  float last_;
};

// In double precision, as the reference does: in a long axis one rounding more would show.
inline void find_centres(const GridArgs& args, int axis, const float* grid, int points,
                         float* centres) {
  const double half_span = (args.lengths[axis] - (args.aligns_corners ? 1 : 0)) / 2.0;
  const double shift = args.aligns_corners ? 0 : 0.5;
  const int axes = args.axes;
  const float* coordinate = grid + axes - 1 - axis;
  for (int i = 0; i < points; ++i) centres[i] = coordinate[i * axes];
  for (int i = points; i < kGridPoints; ++i) centres[i] = centres[0];
  for (int i = 0; i < kGridPoints; ++i) {
    centres[i] = static_cast<float>((double{centres[i]} + 1) * half_span - shift);
  }
}

// Each axis turns every tap so far into several. Returns how many there are.
inline int locate_taps(const GridArgs& args, const float* grid, int points, GridTaps* taps) {
  int count = 1;
  for (int axis = 0; axis < args.axes; ++axis, count *= args.axis_taps) {
    float centres[kGridPoints];
    find_centres(args, axis, grid, points, centres);
    const GridAxis along(args, axis);
    for (int i = 0; i < points; i += kLanes) {
      Ints positions[GridAxis::kMostTaps];
      Floats weights[GridAxis::kMostTaps];
      along.locate(load(centres + i), positions, weights);
      for (int old = count; old-- > 0;) {
        const Ints offset =
            axis == 0 ? splat(0) : load(taps[old].offsets + i) * splat(args.lengths[axis]);
        const Floats weight = axis == 0 ? splat(1.0F) : load(taps[old].weights + i);
        for (int tap = 0; tap < args.axis_taps; ++tap) {
          GridTaps& to = taps[old * args.axis_taps + tap];
          store(offset + positions[tap], to.offsets + i, Whole{});
          store(weight * weights[tap], to.weights + i, Whole{});
        }
      }
    }
  }
  return count;
}

// One load for each lane, which x86's instruction for it does not beat.
PLAIT_INLINE Floats gathered(const float* input, const int32_t* offsets) {
  float lanes[kLanes];
  PLAIT_UNROLL for (int i = 0; i < kLanes; ++i) lanes[i] = input[offsets[i]];
  return load(lanes);
}

inline bool sample_grid(const GridArgs& args, const float* input, const float* grid, int64_t points,
                        GridTaps* work, float* output) {
  int taps = 0;
  for (int64_t i = 0; i < points; i += kGridPoints) {
    taps =
        locate_taps(args, grid + i * args.axes, static_cast<int>(lesser(kGridPoints, points - i)),
                    work + i / kGridPoints * taps);
  }
  FiniteWatch watch;
  for (int64_t channel = 0; channel < args.channels; ++channel) {
    for_each_vector(0, points, [&](uint64_t point, auto extent) PLAIT_INLINE_LAMBDA {
      const GridTaps* const block = work + point / kGridPoints * taps;
      const uint64_t i = point % kGridPoints;
      Floats sum = splat(0.0F);
      for (const GridTaps* tap = block; tap != block + taps; ++tap) {
        sum = hn::MulAdd(gathered(input, tap->offsets + i), load(tap->weights + i), sum);
      }
      store(watch(sum), output + point, extent);
    });
    input += args.input_stride;
    output += args.output_stride;
  }
  return watch.all_were();
}

}  // namespace
}  // namespace plait::cpu
