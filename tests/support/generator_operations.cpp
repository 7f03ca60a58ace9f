// The Generator's operations and their attributes.
#include "support/generator.h"

namespace plait::test {
namespace {

constexpr int kPercentWeightsFed = 8;
constexpr int kPercentListsFed = 4;

bool has_pixels(const Shape& image) { return image[1] > 0 && image[2] > 0; }

}  // namespace

Activation Generator::activation() {
  if (!random.percent(percent_activated)) return {};
  return random.pick<Activation>({Activation::relu(),
                                  Activation::relu(),
                                  Activation::relu6(),
                                  Activation::relu6(),
                                  {-1, 1},
                                  {0.3F, 2.7F}});
}

// A shape operand.
TensorId Generator::list(const Shape& shape, const Values& values) {
  const DType dtype = random.percent(80) ? DType::i32 : DType::i64;
  return operand(array(shape, values, {dtype}), kPercentListsFed);
}

Window Generator::window(const Shape& image, int64_t height, int64_t width, bool dilated) {
  const bool padded = random.percent(50) && has_pixels(image);
  const auto draw = [&](int64_t size) {
    const auto pad = [&] { return static_cast<int32_t>(padded ? random.between(0, size - 1) : 0); };
    return WindowAxis{random.pick({1, 1, 1, 1, 2, 2, 2, 3}), dilated ? random.pick({1, 2, 3}) : 1,
                      pad(), pad()};
  };
  Window window{draw(height), draw(width), random.percent(45)};
  if (random.percent(75)) window.width.stride = window.height.stride;
  const auto fits = [](const WindowAxis& axis, int64_t input, int64_t size) {
    return input + axis.pad_before + axis.pad_after > (size - 1) * axis.dilation;
  };
  window.same |= !fits(window.height, image[1], height) || !fits(window.width, image[2], width);
  return window;
}

int64_t Generator::output_channels(int64_t multiply_adds_each) {
  const int64_t affordable = most_multiply_adds / std::max<int64_t>(1, multiply_adds_each);
  const int64_t most = std::clamp<int64_t>(affordable, 1, 200);
  // A large operation is there to use its budget.
  const bool large = multiply_adds_each > 50'000;
  return large && random.percent(70) ? random.between((most + 1) / 2, most) : channels(most);
}

TensorId Generator::product(const Attributes& attributes, TensorId x, const Shape& shape,
                            int channel_axis) {
  if (quantizes_dynamically) return dynamic_product(attributes, x, shape, channel_axis);
  const Tensor filter = weights(net[x], shape, channel_axis);
  std::vector<TensorId> inputs = {x, operand(filter, kPercentWeightsFed)};
  if (random.percent(80)) {
    inputs.push_back(operand(bias(net[x], filter, shape[channel_axis]), kPercentWeightsFed));
  }
  return calibrated(attributes, inputs);
}

TensorId Generator::dynamic_product(const Attributes& attributes, TensorId x, const Shape& shape,
                                    int channel_axis) {
  const auto parts = net.add_many(DynamicQuantize{}, {x}, {{DType::i8}, {}, {DType::i8}});
  const Tensor filter =
      weights({.dtype = DType::i8, .quantization = {{1}, {0}}}, shape, channel_axis);
  const TensorId stored = operand(filter, kPercentWeightsFed);
  const TensorId terms =
      random.percent(80) ? operand(values({shape[channel_axis]}, {}), kPercentWeightsFed) : kAbsent;
  return net.add(attributes,
                 {parts[DynamicQuantize::kValues], stored, terms, parts[DynamicQuantize::kScale],
                  parts[DynamicQuantize::kZeroPoint]},
                 Encoding{});
}

TensorId Generator::convolve(TensorId x, ConvStyle style, bool keep_shape) {
  const Shape image = net[x].shape;
  const bool pointwise = style == ConvStyle::pointwise;
  const int64_t height = pointwise ? 1 : random.pick({3, 3, 3, 3, 3, 5, 5, 1, 2, 4, 7});
  const int64_t width = pointwise || random.percent(80) ? height : random.between(1, 5);
  Conv op{window(image, height, width, random.percent(20)), Conv::Filter::ohwi, activation()};
  if (pointwise) op.window = random.percent(75) ? Window{} : window(image, 1, 1, false);
  if (pointwise && random.percent(8) && has_pixels(image)) op.window = {{1, 1, 1, 2}, {1, 1, 2, 0}};
  if (keep_shape) op.window = {.same = true};

  int64_t groups = style == ConvStyle::depthwise ? image[3] : 1;
  if (style == ConvStyle::grouped) {
    for (groups = std::min(random.between(2, 4), image[3]); image[3] % groups != 0;) ++groups;
  }
  const int64_t depth = image[3] / groups;
  int64_t outputs = image[3];
  if (!keep_shape && style == ConvStyle::depthwise) {
    outputs *= random.pick({1, 1, 1, 1, 1, 2, 3});
  } else if (!keep_shape) {
    const int64_t pixels = plait::product(image, 0, 3) / op.window.height.stride;
    outputs = round_up(output_channels(pixels * height * width * depth), groups);
  }

  if (random.percent(25)) {
    op.filter = Conv::Filter::oihw;
    return product(op, x, {outputs, depth, height, width}, 0);
  }
  if (random.percent(style == ConvStyle::depthwise ? 10 : 90)) {
    return product(op, x, {outputs, height, width, depth}, 0);
  }
  op.filter = Conv::Filter::ihwo;
  return product(op, x, {depth, height, width, outputs}, 3);
}

TensorId Generator::conv(TensorId x, ConvStyle style) { return convolve(x, style, false); }
TensorId Generator::conv_like(TensorId x, ConvStyle style) { return convolve(x, style, true); }

TensorId Generator::fully_connected(TensorId x) {
  const Shape shape = net[x].shape;
  const FullyConnected op{random.percent(50), activation(), random.percent(30)};
  const bool flatten = !op.keep_dims && shape.size() > 1 && random.percent(30) &&
                       plait::product(shape, 1) > 0 && plait::product(shape, 1) <= 4096;
  const int64_t depth = flatten ? plait::product(shape, 1) : shape.back();
  const int64_t outputs = output_channels(plait::product(shape));
  return op.transposed ? product(op, x, {depth, outputs}, 1) : product(op, x, {outputs, depth}, 0);
}

TensorId Generator::pool(TensorId x) {
  const Shape image = net[x].shape;
  Pool op{random.pick({Pool::Kind::max, Pool::Kind::average}), random.pick({1, 2, 2, 3, 3, 3, 5})};
  op.width = random.percent(75) ? op.height : random.pick({1, 2, 3, 4});
  op.window = window(image, op.height, op.width, false);
  if (random.percent(15) && has_pixels(image)) {  // one window for the whole image
    op = {op.kind, static_cast<int32_t>(image[1]), static_cast<int32_t>(image[2])};
  }
  op.activation = activation();
  return mostly_same_encoding(op, {x});
}

TensorId Generator::resize(TensorId x) {
  const auto length = [&](int64_t from) {
    const int64_t any = random.between(1, 2 * from + 3);
    return static_cast<double>(random.pick<int64_t>({any, any, any, 2 * from, from, 1}));
  };
  const auto op = random.pick<Resize>({{}, {.align_corners = true}, {.half_pixel_centers = true}});
  return mostly_same_encoding(op,
                              {x, list({2}, {length(net[x].shape[1]), length(net[x].shape[2])})});
}

TensorId Generator::unary(TensorId x, Unary::Kind kind) {
  if (kind != Unary::Kind::identity) {
    return calibrated(Unary{kind, random.percent(20) ? activation() : Activation{}}, {x});
  }
  const auto clamp = random.pick<Activation>({Activation::relu(), Activation::relu6(), {-1, 1}});
  return mostly_same_encoding(Unary{kind, clamp}, {x});
}

TensorId Generator::unary(TensorId x) {
  using enum Unary::Kind;
  return unary(x, random.pick({identity, logistic, tanh, hard_swish}));
}

TensorId Generator::binary(TensorId a, TensorId b, Binary::Kind kind) {
  return calibrated(Binary{kind, activation()}, {a, b});
}

TensorId Generator::binary(TensorId a, TensorId b) {
  using enum Binary::Kind;
  const auto kind = random.pick({add, add, subtract, multiply, multiply, maximum, minimum, prelu});
  return binary(a, b, kind == prelu && is_numeric(net[a], kIndex) ? add : kind);
}

Shape Generator::narrowed(const Shape& shape) {
  const int percent_kept = random.pick({0, 50, 50, 100});
  Shape narrow = shape;
  for (int64_t& dim : narrow) dim = random.percent(percent_kept) ? dim : 1;
  if (!shape.empty() && random.percent(40)) narrow.back() = shape.back();
  const int64_t dropped = random.percent(50) ? 0 : random.between(0, std::ssize(shape));
  return {narrow.begin() + dropped, narrow.end()};
}

TensorId Generator::reshape(TensorId x) {
  const Shape from = net[x].shape;
  if (random.percent(15)) {
    const Reshape squeeze{Reshape::Kind::squeeze};
    const int64_t axis = std::ranges::find(from, 1) - from.begin();
    if (axis == from.size() || random.percent(50)) return net.add(squeeze, {x});
    return net.add(squeeze, {x, list({1}, {static_cast<double>(axis)})});
  }
  Values to(random.pick({1, 2, 3, 4, 4, 4}), 1);
  const auto any = [&]() -> double& { return to[random.between(0, std::ssize(to) - 1)]; };
  for (const int64_t dim : from) any() *= static_cast<double>(dim);
  if (plait::product(from) > 0 && random.percent(40)) any() = -1;
  return net.add(Reshape{}, {x, list({std::ssize(to)}, to)});
}

TensorId Generator::concat(std::vector<TensorId> inputs, int64_t axis) {
  const Tensor& first = net[inputs[0]];
  for (TensorId& id : inputs) {
    if (!same_encoding(net[id], first)) id = net.add(Convert{}, {id}, encoding_of(first));
  }
  if (random.percent(30)) axis -= std::ssize(first.shape);
  return net.add(Concat{static_cast<int32_t>(axis)}, inputs);
}

TensorId Generator::pad(TensorId x) {
  const int64_t rank = std::ssize(net[x].shape);
  Values amounts(2 * rank);
  for (double& amount : amounts) amount = random.pick({0, 0, 0, 0, 1, 1, 3});
  std::vector<TensorId> inputs = {x, list({rank, 2}, amounts)};
  if (random.percent(30)) inputs.push_back(operand(values({}, encoding_of(net[x])), 20));
  return net.add(Pad{}, inputs);
}

TensorId Generator::pad_image(TensorId x) {
  Values amounts(8);
  for (int i = 2; i < 6; ++i) amounts[i] = random.pick({0, 1, 1, 2, 3});
  std::vector<TensorId> inputs = {x, list({4, 2}, amounts)};
  if (random.percent(15)) inputs.push_back(operand(values({}, encoding_of(net[x])), 20));
  return net.add(Pad{}, inputs);
}

TensorId Generator::reduce(TensorId x) {
  const int64_t rank = std::ssize(net[x].shape);
  Values axes(random.between(0, rank));
  for (double& axis : axes) axis = static_cast<double>(random.between(-rank, rank - 1));
  if (rank == 4 && random.percent(50)) axes = {1, 2};
  const Reduce op{random.percent(70) ? Reduce::Kind::mean : Reduce::Kind::sum, random.percent(50)};
  return calibrated(op, {x, list({std::ssize(axes)}, axes)});
}

TensorId Generator::arg_reduce(TensorId x) {
  const int64_t rank = std::ssize(net[x].shape);
  const ArgReduce op{random.pick({ArgReduce::Kind::max, ArgReduce::Kind::min})};
  const int64_t axis = random.percent(40) ? -1 : random.between(-rank, rank - 1);
  const TensorId operand = list({}, {static_cast<double>(axis)});
  return net.add(op, {x, operand}, Encoding{random.pick({DType::i32, DType::i64})});
}

TensorId Generator::softmax(TensorId x) {
  const Softmax op{random.pick({1.0F, 1.0F, 1.0F, 0.5F, 2.5F, 0.0F})};
  if (!net[x].is_quantized() || random.percent(50)) return calibrated(op, {x});
  return net.add(op, {x}, net[x].dtype == DType::i8 ? int8(0x1p-8F, -128) : uint8(0x1p-8F));
}

}  // namespace plait::test
