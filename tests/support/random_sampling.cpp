// Random operations that read between elements, and convolutions of volumes.

#include "support/generator.h"
#include "support/random_nets.h"

namespace plait::test {
namespace {

int64_t by_budget(const Generator& g, int64_t small, int64_t large) {
  return g.most_multiply_adds > 1'000'000 ? large : small;
}

// Some lie outside, some far outside, and some on the elements or halfway between them.
double grid_coordinate(Generator& g) {
  if (g.random.percent(20)) return static_cast<double>(g.random.between(-12, 12)) / 8;
  return g.random.real(-1, 1) * g.random.pick({1.0, 1.0, 1.0, 1.3, 1.3, 9.0, 3e4, 1e6});
}

TensorId sampling_a_grid(Generator& g, DType /*dtype*/) {
  using enum GridSample::Beyond;
  const int64_t axes = g.random.pick({1, 2, 2, 2, 3});
  Shape x{g.random.between(1, 2), g.random.between(1, 5)};
  Shape grid{x[0]};
  for (int64_t axis = 0; axis < axes; ++axis) {
    x.push_back(g.random.between(1, axis == 0 ? by_budget(g, 9, 700) : 9));
    grid.push_back(g.random.between(1, axis == 0 ? by_budget(g, 40, 300) : 7));
  }
  grid.push_back(axes);
  const GridSample op{
      g.random.pick({Interpolation::nearest, Interpolation::linear, Interpolation::cubic}),
      g.random.pick({zeros, edge, reflection}), g.random.percent(50)};
  const TensorId image = g.input(x);
  const auto coordinate = [&](int64_t /*index*/) { return grid_coordinate(g); };
  return g.net.add(op, {image, g.operand(generate(grid, {}, coordinate), 80)});
}

TensorId filtering(Generator& g, DType /*dtype*/) {
  const Interpolate op{.kind = g.random.percent(70) ? Interpolation::cubic : Interpolation::linear,
                       .mapping = static_cast<Interpolate::Mapping>(
                           g.random.between(0, static_cast<int>(Interpolate::Mapping::region) - 1)),
                       .antialias = g.random.percent(50),
                       .excludes_outside = g.random.percent(30),
                       .cubic_slope = g.random.pick({-0.75F, -0.5F})};
  const auto length = [&] { return g.random.between(1, by_budget(g, 14, 50)); };
  const Shape x{g.random.between(1, 2), length(), length(), g.channels(by_budget(g, 70, 20))};
  const auto target = [&](size_t axis) {
    return static_cast<double>(g.random.pick({x[axis], 2 * x[axis], length(), length()}));
  };
  return g.net.add(op,
                   {g.input(x), g.net.integers({target(1), target(2)}), g.net.integers({1, 2})});
}

TensorId convolving_a_volume(Generator& g, DType /*dtype*/) {
  const auto up_to = [&](int64_t most) { return static_cast<int32_t>(g.random.between(1, most)); };
  Conv3D op{.activation = g.random.percent(30) ? Activation::relu() : Activation{}};
  op.window.same = g.random.percent(25);
  const bool is_padded = g.random.percent(70);
  Shape x{up_to(2)};
  Shape filter;
  for (WindowAxis& axis : op.window.axes) {
    filter.push_back(up_to(3));
    axis = {g.random.pick({1, 1, 2, 3}), g.random.pick({1, 1, 2})};
    const int64_t extent = (filter.back() - 1) * axis.dilation + 1;
    axis.pad_before = is_padded ? up_to(extent) - 1 : 0;
    axis.pad_after = is_padded ? up_to(extent) - 1 : 0;
    x.push_back(extent + up_to(by_budget(g, 4, x.size() == 1 ? 4 : 22)) - 1);
  }
  x.push_back(g.channels(17));
  filter.push_back(x.back());
  filter.push_back(g.channels(by_budget(g, 33, 100)));
  const double largest = 1 / std::sqrt(product(filter, 0, 4));
  const auto weight = [&](int64_t /*index*/) { return g.random.real(-largest, largest); };
  std::vector operands{g.input(x), g.operand(generate(filter, {}, weight), 15)};
  if (g.random.percent(70)) operands.push_back(g.operand(g.values({filter.back()}, {}), 15));
  return g.net.add(op, operands);
}

}  // namespace

std::vector<OperationSubject> sampling_subjects() {
  return {{"grid_sample_float32", DType::f32, sampling_a_grid, /*on_opencl=*/false},
          {"filtered_resize_float32", DType::f32, filtering, /*on_opencl=*/false},
          {"conv_3d_float32", DType::f32, convolving_a_volume, /*on_opencl=*/false}};
}

}  // namespace plait::test
