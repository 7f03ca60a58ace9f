#include "graph/ops/sampling.h"

#include "graph/ops/casts.h"

namespace plait {
namespace {

void aim_at_target(const Node& node, Interpolate::Axis& axis) {
  const Tensor& target = node.input(Interpolate::kTarget);
  axis.to = element_as<double>(target.dtype, target.constant.data(), axis.listed);
  if (target.dtype == DType::f32) {
    expect(axis.to > 0 && std::isfinite(axis.to), "has the factor {}", axis.to);
    axis.output = saturated<int64_t>(static_cast<float>(axis.to * static_cast<double>(axis.input)));
  } else {
    axis.output = node.integer(Interpolate::kTarget, axis.listed);
    axis.from = static_cast<double>(axis.input);
  }
  expect(axis.input > 0 || axis.output == 0, "cannot enlarge the empty {}", node.input());
}

void share_one_scale(Interpolate::Axes& axes, bool least) {
  std::optional<Interpolate::Axis> chosen;
  for (const Interpolate::Axis& axis : axes) {
    if (axis.listed < 0 || axis.input == 0) continue;
    if (!chosen || (axis.to * chosen->from < chosen->to * axis.from) == least) chosen = axis;
  }
  for (Interpolate::Axis& axis : axes) {
    if (axis.listed < 0 || !chosen) continue;
    axis.to = chosen->to;
    axis.from = chosen->from;
    axis.output =
        saturated<int64_t>(std::round(static_cast<double>(axis.input) * axis.to / axis.from));
  }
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
  if (fit != Fit::stretch && node.input(kTarget).dtype != DType::f32) {
    share_one_scale(all, fit == Fit::within);
  }
  return all;
}

Shape Interpolate::infer(const Node& node) const {
  Shape shape;
  for (const Axis& axis : axes(node)) shape.push_back(axis.output);
  return shape;
}

double Interpolate::source(const Axis& axis, int64_t position, double start, double end) const {
  const auto at = static_cast<double>(position);
  const auto input = static_cast<double>(axis.input);
  const auto output = static_cast<double>(axis.output);
  const auto unscaled = [&](double length) { return length * axis.from / axis.to; };
  switch (mapping) {
    case Mapping::half_pixel: break;
    case Mapping::half_pixel_symmetric: return unscaled(at + 0.5 - output / 2) + (input - 1) / 2;
    case Mapping::half_pixel_or_first: return output > 1 ? unscaled(at + 0.5) - 0.5 : 0;
    case Mapping::corners: return output > 1 ? at * (input - 1) / (output - 1) : 0;
    case Mapping::asymmetric: return unscaled(at);
    case Mapping::asymmetric_half_pixel: return unscaled(at + 0.5);
    case Mapping::region:
      if (output == 1) return (start + end) / 2 * (input - 1);
      return start * (input - 1) + at * (end - start) * (input - 1) / (output - 1);
  }
  return unscaled(at + 0.5) - 0.5;
}

int64_t Interpolate::rounded(double source) const {
  switch (tie) {
    case Tie::half_down: return saturated<int64_t>(std::ceil(source - 0.5));
    case Tie::half_up: return saturated<int64_t>(std::floor(source + 0.5));
    case Tie::floor: return saturated<int64_t>(std::floor(source));
    case Tie::ceil: break;
  }
  return saturated<int64_t>(std::ceil(source));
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
