#include "support/generator.h"
#include "support/random_nets.h"

namespace plait::test {
namespace {

constexpr int64_t kLargeMultiplyAdds = 8'000'000;
constexpr int64_t kLargeElements = 120'000;

bool is_large(const Generator& g) { return g.most_multiply_adds == kLargeMultiplyAdds; }

// Now and then makes one of the first `axes` axes empty.
Shape maybe_empty(Generator& g, Shape shape, int64_t axes) {
  if (axes > 0 && g.random.percent(4)) shape[g.random.between(0, axes - 1)] = 0;
  return shape;
}

Shape image_shape(Generator& g, int64_t large_elements = kLargeElements) {
  const int64_t batch = g.random.pick({1, 1, 1, 2, 3});
  const int64_t channels = g.channels();
  if (!is_large(g)) return {batch, g.random.between(1, 11), g.random.between(1, 19), channels};
  const int64_t pixels = std::min<int64_t>(large_elements / channels, 12'000) / batch;
  const int64_t width = g.random.between(7, 90);
  return {batch, pixels / width + 1, width, channels};
}

// Of any rank from `least_rank` up.
Shape any_shape(Generator& g, int64_t least_rank) {
  if (is_large(g) || g.random.percent(25)) return image_shape(g);
  Shape shape = Shape::filled(g.random.between(least_rank, 6), 1);
  for (int64_t& dim : shape) dim = g.random.between(1, shape.size() > 3 ? 3 : 7);
  if (!shape.empty()) shape.back() = g.channels();
  return shape;
}

TensorId image(Generator& g, int64_t axes_maybe_empty) {
  return g.input(maybe_empty(g, image_shape(g), axes_maybe_empty));
}

TensorId tensor(Generator& g, int64_t least_rank = 0) {
  const Shape shape = any_shape(g, least_rank);
  return g.input(maybe_empty(g, shape, std::ssize(shape)));
}

template <ConvStyle Style>
TensorId conv(Generator& g, DType /*dtype*/) {
  // A depthwise convolution does little with each element, so it needs more of them.
  const int64_t elements = kLargeElements * (Style == ConvStyle::depthwise ? 3 : 1);
  return g.conv(g.input(maybe_empty(g, image_shape(g, elements), 3)), Style);
}

TensorId fully_connected(Generator& g, DType /*dtype*/) {
  if (is_large(g) && g.random.percent(40)) {  // a classifier's head: few rows, and long ones
    return g.fully_connected(g.input({g.random.between(1, 3), g.random.between(900, 4000)}));
  }
  const Shape shape = any_shape(g, 1);
  return g.fully_connected(g.input(maybe_empty(g, shape, std::ssize(shape) - 1)));
}

TensorId unary(Generator& g, DType dtype) {
  if (dtype != DType::f32 || g.random.percent(80)) return g.unary(tensor(g));
  const auto any_magnitude = [&](int64_t /*index*/) {
    return g.random.pick({-1, 1}) * std::exp(g.random.real(-12, 12));
  };
  return g.unary(g.net.input(generate(any_shape(g, 0), {}, any_magnitude)));
}

TensorId binary(Generator& g, DType dtype) {
  const Shape any = any_shape(g, 0);
  const Shape full = maybe_empty(g, any, std::ssize(any));
  const auto side = [&](int percent_narrowed, int percent_fed) {
    const Shape shape = g.random.percent(percent_narrowed) ? g.narrowed(full) : full;
    return g.operand(g.values(shape, g.encoding(dtype)), percent_fed);
  };
  TensorId a = side(25, 100);
  TensorId b = g.random.percent(5) ? a : side(70, 50);
  if (g.random.percent(35)) std::swap(a, b);
  return g.binary(a, b);
}

TensorId convert(Generator& g, DType dtype) {
  const DType to =
      g.random.pick({DType::f32, DType::f32, DType::f16, DType::bf16, DType::i8, DType::u8});
  if (!is_8_bit(dtype) || g.random.percent(80)) return g.convert(tensor(g), to);
  const Shape shape = any_shape(g, 1);
  Encoding per_channel{dtype,
                       {.axis = static_cast<int>(g.random.between(0, std::ssize(shape) - 1))}};
  for (int64_t i = 0; i < shape[per_channel.quantization.axis]; ++i) {
    const Quantization one = g.encoding(dtype).quantization;
    per_channel.quantization.scales.push_back(one.scale());
    per_channel.quantization.zero_points.push_back(one.zero_point());
  }
  return g.convert(g.net.input(g.values(shape, per_channel)), to);
}

TensorId concat(Generator& g, DType dtype) {
  Shape shape = any_shape(g, 1);
  const int64_t axis = g.random.between(0, std::ssize(shape) - 1);
  const Encoding encoding = g.encoding(dtype);
  std::vector<TensorId> inputs = {g.net.input(g.values(shape, encoding))};
  for (int64_t more = g.random.between(0, 3); more > 0; --more) {
    shape[axis] = g.random.between(0, shape[axis] + 1);
    inputs.push_back(g.random.percent(10) ? inputs[0] : g.operand(g.values(shape, encoding), 70));
  }
  return g.concat(inputs, axis);
}

TensorId softmax(Generator& g, DType dtype) {
  if (dtype != DType::f32 || g.random.percent(80)) return g.softmax(tensor(g, 1));
  // Far from zero, where exp overflows unless the maximum is subtracted first.
  const double centre = g.random.pick({-1e4, 0.0, 1e4});
  const auto logit = [&](int64_t /*index*/) {
    return centre + std::round(g.random.real(-150, 150));
  };
  return g.softmax(g.net.input(generate(any_shape(g, 1), {}, logit)));
}

// As in a model of sound.
TensorId conv_along_a_row(Generator& g, DType /*dtype*/) {
  const int64_t taps = g.random.between(2, 7);
  const int64_t inputs = g.random.between(28, 40);
  const auto any = [&](int most) { return static_cast<int32_t>(g.random.between(1, most)); };
  const WindowAxis along{any(2), any(4), any(5) - 1, any(5) - 1};
  const int64_t length = g.random.between(30, std::max<int64_t>(40, g.most_multiply_adds / 10'000));
  const TensorId x = g.input({g.random.between(1, 2), 1, length, inputs});
  return g.product(Conv{{.width = along}}, x,
                   {g.random.percent(30) ? any(2) : g.channels(40), 1, taps, inputs}, 0);
}

}  // namespace

std::vector<OperationSubject> operation_subjects() {
  using enum DType;
  std::vector<OperationSubject> subjects = math_subjects();
  // Each takes float32 and both 8-bit types, and maybe more.
  const auto add = [&](const char* name, auto make, std::vector<DType> more = {}) {
    more.insert(more.begin(), {f32, i8, u8});
    for (const DType dtype : more) subjects.push_back({format("{}_{}", name, dtype), dtype, make});
  };
  const std::vector<DType> others = {f16, i16, i32, i64, boolean};
  add("pointwise", conv<ConvStyle::pointwise>);
  add("conv", conv<ConvStyle::dense>);
  add("depthwise", conv<ConvStyle::depthwise>);
  add("grouped", conv<ConvStyle::grouped>);
  add("conv_along_a_row", conv_along_a_row);
  add("fully_connected", fully_connected);
  std::ranges::copy(product_subjects(), std::back_inserter(subjects));
  std::ranges::copy(quantized_subjects(), std::back_inserter(subjects));
  add("pool", [](Generator& g, DType) { return g.pool(image(g, 4)); });
  add("resize", [](Generator& g, DType) { return g.resize(image(g, 1)); });
  add("unary", unary);
  add("binary", binary, {i32, i64});
  add("convert", convert, {f16, bf16});
  add("reshape", [](Generator& g, DType) { return g.reshape(tensor(g)); }, {i64});
  add("concat", concat, others);
  add(
      "pad", [](Generator& g, DType) { return g.pad(tensor(g)); }, others);
  add("reduce", [](Generator& g, DType) { return g.reduce(tensor(g)); });
  add(
      "arg_reduce", [](Generator& g, DType) { return g.arg_reduce(g.input(any_shape(g, 1))); },
      others);
  add("softmax", softmax);
  std::ranges::copy(movement_subjects(), std::back_inserter(subjects));
  std::ranges::copy(attention_subjects(), std::back_inserter(subjects));
  std::ranges::copy(picking_subjects(), std::back_inserter(subjects));
  std::ranges::copy(sampling_subjects(), std::back_inserter(subjects));
  std::ranges::copy(gradient_subjects(), std::back_inserter(subjects));
  return subjects;
}

Net random_operation(const OperationSubject& subject, uint64_t seed) {
  const bool large = seed % 10 == 9;
  // Each subject meets other shapes.
  for (const char letter : subject.name) seed = seed * 131 + letter;
  Generator generator(seed, subject.dtype);
  if (large) generator.most_multiply_adds = kLargeMultiplyAdds;
  generator.extremes = is_8_bit(subject.dtype) && generator.random.percent(12);
  generator.net.output(subject.make(generator, subject.dtype));
  return std::move(generator.net);
}

}  // namespace plait::test
