// Random operations of backpropagation.

#include "support/generator.h"
#include "support/random_nets.h"

namespace plait::test {
namespace {

// An image's length, a window's size, and how it slides.
struct RandomAxis {
  RandomAxis(Generator& g, bool is_pool) {
    const auto up_to = [&](int64_t most) {
      return static_cast<int32_t>(g.random.between(1, most));
    };
    size = up_to(4);
    axis = {g.random.pick({1, 1, 2, 3}), is_pool ? 1 : g.random.pick({1, 1, 2})};
    const int64_t extent = (size - 1) * axis.dilation + 1;
    axis.pad_before = up_to(is_pool ? size : extent + 1) - 1;
    axis.pad_after = up_to(is_pool ? size : extent + 1) - 1;
    length = extent + up_to(g.most_multiply_adds > 1'000'000 ? 14 : 4) - 1;
  }

  int64_t results(const Window& window) const { return window.slide(axis, length, size).output; }

  int32_t size;
  WindowAxis axis;
  int64_t length;
};

TensorId summing_a_filters_gradient(Generator& g, DType /*dtype*/) {
  const RandomAxis height(g, false);
  const RandomAxis width(g, false);
  const bool is_depthwise = g.random.percent(35);
  const int64_t groups = is_depthwise ? g.channels(230) : g.random.pick({1, 1, 1, 2, 3});
  const FilterGradient op{{height.axis, width.axis, g.random.percent(25)},
                          height.size,
                          width.size,
                          static_cast<int32_t>(groups)};
  Shape dy{g.random.between(1, 2), height.results(op.window), width.results(op.window), 1};
  const int64_t pixels = product(dy);
  const int64_t room = g.most_multiply_adds / (pixels * height.size * width.size * groups);
  const int64_t inputs = is_depthwise ? 1 : g.channels(g.random.pick({4, 40}));
  dy[3] = groups * (is_depthwise ? 1 : g.channels(std::clamp<int64_t>(room / inputs, 1, 230)));
  const double largest = 1 / std::sqrt(pixels);
  const auto slope = [&](int64_t /*index*/) { return g.random.real(-largest, largest); };
  const TensorId x = g.input({dy[0], height.length, width.length, groups * inputs});
  return g.net.add(op, {x, g.net.input(generate(dy, {}, slope))});
}

// Few different values, so that there are ties, and results at the ends of a range.
TensorId coarse_input(Generator& g, const Shape& shape) {
  const auto value = [&](int64_t /*index*/) {
    return static_cast<double>(g.random.between(-1, 7));
  };
  return g.net.input(generate(shape, {}, value));
}

TensorId routing_to_maxima(Generator& g, DType /*dtype*/) {
  const RandomAxis height(g, true);
  const RandomAxis width(g, true);
  const Window window{height.axis, width.axis, g.random.percent(25), false, g.random.percent(25)};
  const Shape x{g.random.between(1, 2), height.length, width.length, g.channels(70)};
  const TensorId image = coarse_input(g, x);
  return g.net.add(MaxPoolGradient{{Pool::Kind::max, height.size, width.size, window}},
                   {image, g.input({x[0], height.results(window), width.results(window), x[3]})});
}

TensorId passing_a_clamp(Generator& g, DType /*dtype*/) {
  const Shape shape{g.most_multiply_adds > 1'000'000 ? 300 : 3, g.channels()};
  const TensorId y = coarse_input(g, shape);
  const Activation range = g.random.percent(50) ? Activation::relu() : Activation::relu6();
  return g.net.add(ClampGradient{range}, {y, g.input(shape)});
}

}  // namespace

std::vector<OperationSubject> gradient_subjects() {
  return {{"filter_gradient_float32", DType::f32, summing_a_filters_gradient, /*on_opencl=*/false},
          {"max_pool_gradient_float32", DType::f32, routing_to_maxima, /*on_opencl=*/false},
          {"clamp_gradient_float32", DType::f32, passing_a_clamp, /*on_opencl=*/false}};
}

}  // namespace plait::test
