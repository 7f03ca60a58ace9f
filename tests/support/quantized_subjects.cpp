// Random dynamic quantization, and int8 products that suit the special kernels of `cpu`.
#include "support/generator.h"
#include "support/random_nets.h"

namespace plait::test {
namespace {

TensorId dynamic_quantize(Generator& g, DType /*dtype*/) {
  const Shape shape{g.random.between(0, 5), g.channels() * (g.most_multiply_adds / 50'000)};
  const double least = g.random.pick({-4.0, -4.0, -0.01, 0.0, 1.0});
  const double most = g.random.pick({4.0, 4.0, least, least + 255, least / 2});
  const bool has_ties = g.random.percent(30);
  const bool has_nan = g.random.percent(10);
  const TensorId x = g.net.input(generate(shape, {}, [&](int64_t /*index*/) {
    if (has_nan && g.random.percent(5)) return std::nan("");
    const double value = g.random.real(least, most);
    return has_ties ? std::round(2 * value) / 2 : value;
  }));
  const Encoding stored{g.random.pick({DType::i8, DType::u8})};
  const auto results = g.net.add_many(DynamicQuantize{}, {x}, {stored, {}, stored});
  g.net.output(results[DynamicQuantize::kScale]);
  g.net.output(results[DynamicQuantize::kZeroPoint]);
  return results[DynamicQuantize::kValues];
}

// At times with what gets fused after it.
TensorId product_with_epilogue(Generator& g) {
  using enum ConvStyle;
  const int64_t side = g.most_multiply_adds > 1'000'000 ? 20 : 7;
  const TensorId x =
      g.input({g.random.between(1, 2), g.random.between(1, side), g.random.between(1, side),
               g.channels() + (g.random.percent(60) ? 128 : 0)});
  TensorId y = g.random.percent(40)
                   ? g.fully_connected(x)
                   : g.conv(x, g.random.pick({pointwise, dense, dense, grouped, depthwise}));
  if (g.random.percent(40)) y = g.binary(y, g.input(g.net[y].shape), Binary::Kind::add);
  return g.random.percent(30) ? g.unary(y, Unary::Kind::gelu) : y;
}

TensorId dynamic_product(Generator& g, DType /*dtype*/) {
  g.quantizes_dynamically = true;
  g.small_weights = g.random.percent(50);
  return product_with_epilogue(g);
}

TensorId small_weight_product(Generator& g, DType /*dtype*/) {
  g.small_weights = true;
  g.extremes = g.random.percent(40);
  return product_with_epilogue(g);
}

}  // namespace

Net random_integer_winograd(uint64_t seed) {
  Generator g(seed, DType::i8);
  g.extremes = g.random.percent(25);
  const bool is_deep = g.random.percent(10);
  const int64_t side = is_deep ? 7 : 16;
  const TensorId x =
      g.input({is_deep ? 1 : g.random.between(1, 2), g.random.between(7, side),
               g.random.between(7, side), is_deep ? 1826 : 2 * g.random.between(16, 40)});
  const auto pad = [&] { return static_cast<int32_t>(g.random.between(1, 2)); };
  const Conv conv{{{1, 1, pad(), pad()}, {1, 1, 0, 2}, g.random.percent(50)}};
  TensorId y =
      g.product(conv, x, {is_deep ? 32 : g.random.between(32, 70), 3, 3, g.net[x].shape[3]}, 0);
  if (g.random.percent(40)) y = g.binary(y, g.input(g.net[y].shape), Binary::Kind::add);
  g.net.output(g.random.percent(30) ? g.unary(y) : y);
  return std::move(g.net);
}

std::vector<OperationSubject> quantized_subjects() {
  return {{"dynamic_quantize", DType::f32, dynamic_quantize, /*on_opencl=*/false},
          {"dynamic_product", DType::f32, dynamic_product, /*on_opencl=*/false},
          {"small_weights_int8", DType::i8, small_weight_product},
          {"small_weights_uint8", DType::u8, small_weight_product}};
}

}  // namespace plait::test
