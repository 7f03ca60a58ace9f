// Operations that read a tensor between its elements, along any number of axes.
#pragma once

#include "graph/ops/elementwise.h"

namespace plait {

enum class Interpolation : uint8_t { nearest, linear, cubic };

// Resizes along any axes. Inputs: x; for each axis that changes, its new length or a float32
// factor; optionally those axes, or else all; and for `Mapping::region`, where that starts on each
// of them and then where it ends, in float32 from 0 to 1.
struct Interpolate {
  static constexpr const char* kName = "INTERPOLATE";
  static constexpr int kRankChange = 0;
  enum Input : uint8_t { kX, kTarget, kAxes, kRegion };
  static constexpr uint32_t kShapeOperands = operand_set(kTarget, kAxes);

  // How the output lies on the input.
  enum class Mapping : uint8_t {
    half_pixel,             // their outer edges meet
    half_pixel_symmetric,   // the same, and centred if the length was rounded
    half_pixel_or_first,    // the same, but an output of one element is the input's first
    corners,                // their first elements meet, and so do their last
    asymmetric,             // their first elements meet
    asymmetric_half_pixel,  // the output's outer edge is on the input's first element
    region,                 // as `corners`, with the region for the input
  };
  // `by_scale` is `ceil` on an axis that shrinks, and `floor` on any other.
  enum class Tie : uint8_t { half_down, half_up, floor, ceil, by_scale };
  // With lengths: each axis has its own factor, or all share the least or the greatest.
  enum class Fit : uint8_t { stretch, within, around };

  struct Axis {
    int64_t input = 0;
    int64_t output = 0;
    float scale = 1;
    int64_t listed = -1;  // where among the axes that change

    bool is_unchanged() const { return scale == 1; }
  };
  using Axes = InlineVector<Axis, kMaxRank>;

  Interpolation kind = Interpolation::nearest;
  Mapping mapping = Mapping::half_pixel;
  Tie tie = Tie::half_down;
  Fit fit = Fit::stretch;
  bool antialias = false;         // the filter widens as the axis shrinks
  bool excludes_outside = false;  // taps beyond the edge count for nothing, rather than as the edge
  float cubic_slope = -0.75F;
  float outside = 0;  // the result where a region leaves the input

  void validate(const Node& node) const;
  Axes axes(const Node& node) const;
  Shape infer(const Node& node) const;

  // Where in the input an output position lies. `start` and `end` are those of the region.
  //
  // It is worked out in float32, step by step as ONNX Runtime does. More precision would be worse:
  // the float32 nearest to 1/3 is too large, so position 1 would come out just short of 3.
  float source(const Axis& axis, int64_t position, float start = 0, float end = 1) const;
  // The position that `nearest` takes for that source.
  int64_t nearest(const Axis& axis, float source) const;
  // Whether a blend takes just the two positions around its source, as Resize does.
  bool blends_neighbours() const { return kind == Interpolation::linear && !antialias; }
};

// Reads x, [batch, channels, axes...], at the points of a grid, [batch, any axes..., coordinates].
// Coordinates run from -1 to 1, and the last axis's comes first. Nearest rounds half to even.
struct GridSample {
  static constexpr const char* kName = "GRID_SAMPLE";
  static constexpr int kRankChange = 0;
  enum class Beyond : uint8_t { zeros, edge, reflection };

  Interpolation kind = Interpolation::linear;
  Beyond beyond = Beyond::zeros;
  bool aligns_corners = false;  // -1 and 1 are the centres of the outer elements, not their edges

  static void validate(const Node& node);
  static Shape infer(const Node& node);
};

using SamplingOps = OpList<Interpolate, GridSample>;

}  // namespace plait
