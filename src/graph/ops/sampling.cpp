#include "graph/ops/sampling.h"

#include "graph/ops/casts.h"

namespace plait {
namespace {

void aim_at_target(const Node& node, Interpolate::Axis& axis) {
  const Tensor& target = node.input(Interpolate::kTarget);
  const auto input = static_cast<float>(axis.input);
  if (is_float(target.dtype)) {
    axis.scale = element_as<float>(target.dtype, target.constant.data(), axis.listed);
    expect(axis.scale > 0 && std::isfinite(axis.scale), "has the factor {}", axis.scale);
    axis.output = axis.is_unchanged() ? axis.input : saturated<int64_t>(axis.scale * input);
  } else {
    axis.output = node.integer(Interpolate::kTarget, axis.listed);
    if (axis.input > 0) axis.scale = static_cast<float>(axis.output) / input;
  }
  expect(axis.input > 0 || axis.output == 0, "cannot enlarge the empty {}", node.input());
}

void share_one_scale(Interpolate::Axes& axes, bool least) {
  std::optional<float> chosen;
  for (const Interpolate::Axis& axis : axes) {
    if (axis.listed < 0 || axis.input == 0) continue;
    if (!chosen || (axis.scale < *chosen) == least) chosen = axis.scale;
  }
  for (Interpolate::Axis& axis : axes) {
    if (axis.listed < 0 || !chosen) continue;
    axis.scale = *chosen;
    axis.output = saturated<int64_t>(std::round(static_cast<float>(axis.input) * axis.scale));
  }
}

// Centred: what rounding took from the output's length is shared between both ends.
float symmetric_source(const Interpolate::Axis& axis, int64_t position) {
  const auto input = static_cast<float>(axis.input);
  const float offset = input / 2 * (1 - static_cast<float>(axis.output) / (axis.scale * input));
  return static_cast<float>(offset + (static_cast<double>(position) + 0.5) / axis.scale - 0.5);
}

}  // namespace

void Interpolate::validate(const Node& node) const {
  node.expect_operands(2, 2);
  expect_numeric(node.input(kTarget), kFloat32 | kIndex);
  if (node.has_input(kAxes)) expect_numeric(node.input(kAxes), kIndex);
  expect(node.has_input(kRegion) == (mapping == Mapping::region),
         "the region is missing or unused");
  if (node.has_input(kRegion)) expect_numeric(node.input(kRegion), kFloat32);
  if (kind == Interpolation::nearest && mapping != Mapping::region) {
    return expect_same_encoding(node.input(), node.output());
  }
  expect_numeric(node.input(), kAnyReal);
  expect_same_type(node.input(), node.output());
}

Interpolate::Axes Interpolate::axes(const Node& node) const {
  Axes all;
  for (const int64_t length : node.input().shape) all.push_back({length, length});
  const int64_t count = node.has_input(kAxes) ? node.input(kAxes).elements() : std::ssize(all);
  node.expect_elements(kTarget, count);
  if (node.has_input(kRegion)) node.expect_elements(kRegion, 2 * count);
  for (int64_t i = 0; i < count; ++i) {
    Axis& axis = all[resolve_axis(node.has_input(kAxes) ? node.integer(kAxes, i) : i, all.size())];
    expect(std::exchange(axis.listed, i) < 0, "lists an axis twice");
    aim_at_target(node, axis);
  }
  if (fit != Fit::stretch && !is_float(node.input(kTarget).dtype)) {
    share_one_scale(all, fit == Fit::within);
  }
  // ONNX Runtime and PyTorch copy a tensor that keeps its shape, whatever the factors.
  const auto keeps_length = [](const Axis& axis) { return axis.output == axis.input; };
  if (std::ranges::all_of(all, keeps_length)) {
    for (Axis& axis : all) axis.scale = 1;
  }
  return all;
}

Shape Interpolate::infer(const Node& node) const {
  Shape shape;
  for (const Axis& axis : axes(node)) shape.push_back(axis.output);
  return shape;
}

float Interpolate::source(const Axis& axis, int64_t position, float start, float end) const {
  const auto at = static_cast<float>(position);
  const auto last = static_cast<float>(axis.input - 1);
  const auto steps = static_cast<float>(axis.output - 1);
  switch (mapping) {
    case Mapping::half_pixel: break;
    case Mapping::half_pixel_symmetric: return symmetric_source(axis, position);
    case Mapping::half_pixel_or_first:
      if (steps == 0) return 0;
      break;
    case Mapping::corners: return steps > 0 ? at * last / steps : 0;
    case Mapping::asymmetric: return at / axis.scale;
    case Mapping::asymmetric_half_pixel: return (at + 0.5F) / axis.scale;
    case Mapping::region:
      if (steps == 0) return (start + end) / 2 * last;
      return start * last + at * (end - start) * last / steps;
  }
  return (at + 0.5F) / axis.scale - 0.5F;
}

int64_t Interpolate::nearest(const Axis& axis, float source) const {
  constexpr double kTieWidth = 1e-6;  // a half that was rounded is still a tie
  const auto rounded = [&]() -> double {
    switch (tie) {
      case Tie::half_down: return std::ceil(source - 0.5 - kTieWidth);
      case Tie::half_up: return std::floor(source + 0.5 + kTieWidth);
      case Tie::floor: return std::floor(source);
      case Tie::ceil: return std::ceil(source);
      case Tie::by_scale: break;
    }
    return axis.scale < 1 ? std::ceil(source) : std::floor(source);
  };
  return std::clamp<int64_t>(saturated<int64_t>(rounded()), 0, axis.input - 1);
}

void GridSample::validate(const Node& node) {
  node.expect_operands(2);
  for (const size_t i : {0, 1}) expect_numeric(node.input(i), kAnyFloat);
  expect_same_type(node.input(), node.output());
}

Shape GridSample::infer(const Node& node) {
  const Shape& x = node.input(0).shape;
  const Shape& grid = node.input(1).shape;
  expect(x.size() > 2 && grid.size() == x.size() && grid[0] == x[0] &&
             grid.back() == std::ssize(x) - 2 && product(x, 2) > 0,
         "the grid {} does not suit the input {}", grid, x);
  Shape shape{x[0], x[1]};
  for (size_t axis = 1; axis + 1 < grid.size(); ++axis) shape.push_back(grid[axis]);
  return shape;
}

}  // namespace plait
