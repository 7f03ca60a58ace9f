// Random batched and transposed products, hybrid and 16-bit ones, and those with few channels.
#include "support/generator.h"
#include "support/random_nets.h"

namespace plait::test {
namespace {

bool has_large_budget(const Generator& g) { return g.most_multiply_adds > 1'000'000; }

Encoding symmetric_int16(double largest) {
  return {DType::i16, {{static_cast<float>(largest / 32768)}, {0}}};
}

// Within about [-4, 4].
TensorId activations(Generator& g, DType dtype, const Shape& shape) {
  if (dtype != DType::i16) return g.input(shape);
  g.extremes = g.random.percent(15);
  return g.net.input(g.values(shape, symmetric_int16(4)));
}

// Scaled so that a sum of `terms` products stays near 1. Beside floats, half of them are int8.
Tensor weights_for(Generator& g, DType dtype, const Shape& shape, int channel_axis, int64_t terms) {
  const double largest = 1 / std::sqrt(std::max<int64_t>(terms, 1));
  if (dtype == DType::f32 && g.random.percent(50)) {
    return generate(shape, {g.random.pick({DType::f32, DType::f32, DType::f16, DType::bf16})},
                    [&](int64_t /*index*/) { return g.random.real(-largest, largest); });
  }
  Encoding stored{is_8_bit(dtype) ? dtype : DType::i8, {.axis = channel_axis}};
  const bool is_symmetric = dtype == DType::i16 || g.random.percent(50);
  for (int64_t i = g.random.percent(50) ? shape[channel_axis] : 1; i > 0; --i) {
    const int64_t shift = is_symmetric ? 0 : g.random.between(-20, 20);
    stored.quantization.scales.push_back(static_cast<float>(g.random.real(0.5, 1) * largest / 128));
    stored.quantization.zero_points.push_back(
        static_cast<int32_t>(range_of(stored.dtype).min + 128 + shift));
  }
  // All of one sign, a long sum outgrows 32 bits.
  if (dtype == DType::i16 && g.extremes)
    return generate(shape, stored, [](int64_t) { return -128; });
  return g.values(shape, stored);
}

// Input 2, if it is there, is made a bias.
TensorId add_product(Generator& g, const Attributes& attributes, std::vector<TensorId> inputs,
                     int64_t channels, int64_t terms) {
  const Tensor& x = g.net[inputs[0]];
  const Tensor& weights = g.net[inputs[1]];
  if (inputs.size() > 2 && g.random.percent(80)) {
    const DType integer = x.dtype == DType::i16 && g.random.percent(70) ? DType::i64 : DType::i32;
    const auto bias = [&](int64_t channel) {
      if (!x.is_quantized()) return g.random.real(-1, 1);
      return std::round(g.random.real(-1, 1) / x.scale() / weights.quantization.scale(channel));
    };
    inputs[2] = g.operand(generate({channels}, {x.is_quantized() ? integer : x.dtype}, bias), 10);
  }
  if (x.dtype != DType::i16) return g.net.add(attributes, inputs);
  return g.net.add(attributes, inputs, symmetric_int16(g.extremes ? 4 * std::sqrt(terms + 1) : 4));
}

Activation maybe_relu(Generator& g) {
  return g.random.percent(30) ? Activation::relu() : Activation{};
}

TensorId batch_matmul(Generator& g, DType dtype) {
  const BatchMatMul op{g.random.percent(30), g.random.percent(40)};
  const int64_t rows = g.random.between(1, has_large_budget(g) ? 150 : 13);
  const int64_t depth = g.random.percent(3) ? 0 : g.channels() * (has_large_budget(g) ? 5 : 1);
  const int64_t columns = g.channels();
  Shape a;
  Shape b;
  for (int64_t axes = g.random.between(0, has_large_budget(g) ? 1 : 2); axes > 0; --axes) {
    const int64_t size = g.random.between(1, 3);
    a.push_back(g.random.percent(70) ? size : 1);
    if (!b.empty() || g.random.percent(70)) b.push_back(g.random.percent(70) ? size : 1);
  }
  a.push_back(op.transpose_a ? depth : rows);
  a.push_back(op.transpose_a ? rows : depth);
  b.push_back(op.transpose_b ? columns : depth);
  b.push_back(op.transpose_b ? depth : columns);
  const int axis = static_cast<int>(b.size()) - (op.transpose_b ? 2 : 1);
  const TensorId x = activations(g, dtype, a);
  return add_product(g, op, {x, g.operand(weights_for(g, dtype, b, axis, depth), 50)}, columns,
                     depth);
}

TensorId transpose_conv(Generator& g, DType dtype) {
  TransposeConv op{
      {{g.random.pick({1, 2, 2, 3})}, {g.random.pick({1, 2, 2, 4})}, g.random.percent(50)},
      maybe_relu(g)};
  const int64_t longest = has_large_budget(g) ? 30 : 6;
  const Shape image{g.random.between(1, 2), g.random.between(1, longest),
                    g.random.between(1, longest), g.channels(33)};
  const Shape filter{g.channels(33), g.random.between(1, 5), g.random.between(1, 5), image[3]};
  const int64_t terms = product(filter, 1);
  const auto output_size = [&](size_t axis, int64_t stride) {
    const int64_t least = (image[axis] - 1) * stride + (op.window.same ? 1 : filter[axis]);
    return static_cast<double>(least + g.random.between(0, stride));  // at times one too many
  };
  std::vector<TensorId> inputs{activations(g, dtype, image),
                               g.operand(weights_for(g, dtype, filter, 0, terms), 10), kAbsent};
  const auto crop = [&](WindowAxis& window, size_t axis) {
    const int64_t spare = (image[axis] - 1) * window.stride + filter[axis] - 1;
    window.pad_before = static_cast<int32_t>(g.random.between(0, spare));
    window.pad_after = static_cast<int32_t>(g.random.between(0, spare - window.pad_before));
  };
  if (g.random.percent(60)) {
    inputs.push_back(
        g.net.integers({static_cast<double>(image[0]), output_size(1, op.window.height.stride),
                        output_size(2, op.window.width.stride), static_cast<double>(filter[0])}));
  } else if (!op.window.same) {
    crop(op.window.height, 1);
    crop(op.window.width, 2);
  }
  return add_product(g, op, inputs, filter[0], terms);
}

TensorId convolve_image(Generator& g, DType dtype, const Shape& image, const Shape& filter) {
  const bool fits = image[1] >= filter[1] && image[2] >= filter[2];
  const Conv op{
      {{g.random.pick({1, 2})}, {g.random.pick({1, 1, 2, 3})}, !fits || g.random.percent(50)},
      Conv::Filter::ohwi,
      maybe_relu(g)};
  const int64_t terms = product(filter, 1);
  const TensorId x = activations(g, dtype, image);
  return add_product(g, op, {x, g.operand(weights_for(g, dtype, filter, 0, terms), 10), kAbsent},
                     filter[0], terms);
}

// Few output channels, long filters and wide rows, as in audio.
TensorId thin_conv(Generator& g, DType dtype) {
  const Shape image{g.random.between(1, 2), g.random.pick({1, 1, 4}),
                    g.random.between(100, has_large_budget(g) ? 3000 : 300),
                    g.random.pick({1, 1, 3, 8})};
  return convolve_image(g, dtype, image,
                        {g.random.pick({1, 1, 2, 3, 8, 20}), g.random.pick({1, 1, 3}),
                         g.random.between(5, 90), image[3]});
}

TensorId any_conv(Generator& g, DType dtype) {
  const int64_t longest = has_large_budget(g) ? 20 : 7;
  const int64_t groups = g.random.pick<int64_t>({1, 1, 2, g.channels(70)});
  const int64_t depth = groups > 2 ? 1 : g.channels(130);
  const int64_t size = groups > 2 && g.random.percent(10) ? 23 : g.random.pick({1, 3, 3, 5});
  return convolve_image(
      g, dtype, {1, g.random.between(1, longest), g.random.between(1, longest), groups * depth},
      {groups * (groups > 2 ? 1 : g.channels(70)), size, size, depth});
}

// Rows long enough for several strips, and filters of any shape, as in audio. Some run down a
// single column.
TensorId long_depthwise(Generator& g, DType dtype) {
  const int64_t channels = g.channels(40);
  Shape image{g.random.between(1, 2), g.random.pick({1, 1, 2, 5}), g.random.between(1, 70),
              channels};
  Shape filter{channels, image[1] == 1 ? 1 : g.random.between(1, 7),
               g.random.pick<int64_t>({3, 5, 7, g.random.between(1, 31)}), 1};
  Window window{{}, {g.random.pick({1, 1, 1, 2, 3}), g.random.pick({1, 1, 1, 2, 5})}};
  window.same = image[1] < filter[1] || image[2] <= (filter[2] - 1) * window.width.dilation ||
                g.random.percent(60);
  if (g.random.percent(25)) {
    std::swap(image[1], image[2]);
    std::swap(filter[1], filter[2]);
    std::swap(window.height, window.width);
  }
  const int64_t terms = product(filter, 1);
  const TensorId x = activations(g, dtype, image);
  const TensorId weights = g.operand(weights_for(g, dtype, filter, 0, terms), 10);
  return add_product(g, Conv{window, Conv::Filter::ohwi, maybe_relu(g)}, {x, weights, kAbsent},
                     channels, terms);
}

// Groups of a few inputs and outputs, as in ResNeXt or with a depth multiplier.
TensorId narrow_groups(Generator& g, DType dtype) {
  const int64_t longest = has_large_budget(g) ? 30 : 9;
  const int64_t groups = g.random.between(2, 19);
  const int64_t depth = g.random.pick({1, 2, 3, 4, 4, 8});
  return convolve_image(g, dtype,
                        {g.random.between(1, 2), g.random.between(1, longest),
                         g.random.between(1, longest), groups * depth},
                        {groups * g.random.pick({1, 2, 2, 3, 4, 4}), g.random.pick({1, 3, 3, 5}),
                         g.random.pick({1, 3, 3, 5}), depth});
}

TensorId small_image(Generator& g, DType dtype) {
  return activations(
      g, dtype,
      {g.random.between(1, 2), g.random.between(1, 9), g.random.between(1, 9), g.channels()});
}

TensorId new_size(Generator& g) {
  const auto length = [&] { return static_cast<double>(g.random.between(1, 40)); };
  return g.net.integers({length(), length()});
}

TensorId resize_nearest(Generator& g, DType dtype) {
  return g.net.add(ResizeNearest{g.random.percent(40), g.random.percent(40)},
                   {small_image(g, dtype), new_size(g)});
}

TensorId resample(Generator& g, DType dtype) {
  const TensorId x = small_image(g, dtype);
  if (g.random.percent(40)) return g.net.add(Resize{g.random.percent(50)}, {x, new_size(g)});
  const Pool pool{g.random.pick({Pool::Kind::max, Pool::Kind::average}),
                  g.random.pick({1, 2, 7}),
                  g.random.pick({2, 3}),
                  {{g.random.pick({1, 2})}, {2}, /*same=*/true}};
  return g.net.add(pool, {x});
}

}  // namespace

std::vector<OperationSubject> product_subjects() {
  using enum DType;
  std::vector<OperationSubject> subjects;
  const auto add = [&](const char* name, auto make, std::initializer_list<DType> dtypes,
                       bool on_opencl = false) {
    for (const DType dtype : dtypes)
      subjects.push_back({format("{}_{}", name, dtype), dtype, make, on_opencl});
  };
  add("batch_matmul", batch_matmul, {f32, i8, u8, i16});
  add("transpose_conv", transpose_conv, {f32, i8, u8, i16}, /*on_opencl=*/true);
  add("thin_conv", thin_conv, {f32, i8, u8, i16}, /*on_opencl=*/true);
  add("any_conv", any_conv, {f32, i16}, /*on_opencl=*/true);
  add("long_depthwise", long_depthwise, {f32, i8, u8, i16});
  add("narrow_groups", narrow_groups, {f32, i8, u8, i16});
  add("resize_nearest", resize_nearest, {f32, i8, u8, i16});
  add("resample", resample, {i16});
  return subjects;
}

}  // namespace plait::test
