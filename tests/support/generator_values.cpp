// The Generator's values, weights and scales.
#include "support/generator.h"

namespace plait::test {
namespace {

constexpr double kLargestInput = 4;

Tensor dequantized(const Tensor& tensor) {
  return is_8_bit(tensor.dtype) ? evaluate(Convert{}, {tensor}, Encoding{}) : tensor;
}

}  // namespace

int64_t Generator::channels(int64_t most) {
  const int64_t boundary = random.pick({4, 8, 8, 16, 16, 24, 32, 32, 48, 64, 96, 128, 192});
  const int64_t count = random.percent(60) ? boundary + random.pick({-1, 0, 0, 1})
                                           : random.between(1, random.pick({4, 4, 40, 200}));
  return count <= most ? count : random.between(1, most);
}

// Powers of two make ties, which tell one way of rounding from another.
float Generator::scale_near(double scale) {
  return static_cast<float>(random.percent(25) ? std::exp2(std::round(std::log2(scale)))
                                               : scale * random.real(0.75, 1.25));
}

Encoding Generator::encoding(DType dtype) {
  if (!is_8_bit(dtype)) return {dtype};
  const auto [min, max] = range_of(dtype);
  const int64_t zero = extremes ? min : random.pick({min, min + 128, random.between(min, max)});
  return {dtype, {{scale_near(kLargestInput / 128)}, {static_cast<int32_t>(zero)}}};
}

Tensor Generator::values(const Shape& shape, const Encoding& encoding) {
  const IntegerRange range = range_of(encoding.dtype);
  return generate(shape, encoding, [&](int64_t /*index*/) {
    if (is_float(encoding.dtype)) return random.real(-kLargestInput, kLargestInput);
    if (extremes) return static_cast<double>(random.percent(80) ? range.max : range.min);
    return static_cast<double>(encoding.dtype == DType::boolean
                                   ? random.between(0, 1)
                                   : random.between(std::max<int64_t>(range.min, INT32_MIN),
                                                    std::min<int64_t>(range.max, INT32_MAX)));
  });
}

TensorId Generator::operand(Tensor value, int percent_fed) {
  return random.percent(percent_fed) ? net.input(std::move(value)) : net.constant(std::move(value));
}

Tensor Generator::weights(const Tensor& x, const Shape& shape, int channel_axis) {
  const int64_t terms = plait::product(shape) / shape[channel_axis];
  const double largest = std::sqrt(3 / static_cast<double>(terms));
  if (!x.is_quantized()) {
    return generate(shape,
                    {random.percent(20) ? random.pick({DType::f16, DType::bf16}) : DType::f32},
                    [&](int64_t /*index*/) { return random.real(-largest, largest); });
  }
  const DType other = x.dtype == DType::i8 ? DType::u8 : DType::i8;
  Encoding stored{random.percent(80) ? x.dtype : other, {.axis = channel_axis}};
  const auto [min, max] = range_of(stored.dtype);
  const bool symmetric = random.percent(stored.dtype == DType::i8 ? 80 : 20);
  for (int64_t i = random.percent(50) ? shape[channel_axis] : 1; i > 0; --i) {
    const int64_t far = random.pick({min, max});
    const int64_t zero = symmetric ? min + 128 : extremes ? far : min + random.between(96, 160);
    stored.quantization.scales.push_back(scale_near(largest / 128));
    stored.quantization.zero_points.push_back(static_cast<int32_t>(zero));
  }
  if (small_weights) return mostly_small(shape, stored);
  if (!extremes) return values(shape, stored);
  const IntegerRange ends{min, max};
  return generate(shape, stored, [&](int64_t /*index*/) {
    return static_cast<double>(random.pick({ends.min, ends.max}));
  });
}

// Some are all of one sign, so that their sums come as near as they can to overflowing.
Tensor Generator::mostly_small(const Shape& shape, const Encoding& encoding) {
  const IntegerRange range = range_of(encoding.dtype);
  const int64_t spread = random.pick({0, 1, 8, 30});
  const int64_t low = random.percent(25) ? 0 : -spread;
  const int64_t high = random.percent(25) ? 0 : spread;
  const int outliers = random.pick({0, 1, 10});
  return generate(shape, encoding, [&](int64_t /*index*/) {
    return static_cast<double>(random.percent(outliers)
                                   ? random.pick({range.min, range.max})
                                   : range.min + 128 + random.between(low, high));
  });
}

Tensor Generator::bias(const Tensor& x, const Tensor& weights, int64_t count) {
  if (!x.is_quantized()) {
    return generate({count}, {}, [&](int64_t /*index*/) { return random.real(-1, 1); });
  }
  return generate({count}, {DType::i32}, [&](int64_t channel) {
    const double unit = double{x.scale()} * weights.quantization.scale(channel);
    return std::clamp(random.real(-1, 1) / unit, -1e9, 1e9);
  });
}

Encoding Generator::covering(const Tensor& reals, DType dtype) {
  double low = -0.01;
  double high = 0.01;
  for (const double value : values_of(reals)) {
    if (!std::isfinite(value)) continue;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  const auto lowest = static_cast<double>(range_of(dtype).min);
  const auto zero = static_cast<int32_t>(lowest + std::round(255 * low / (low - high)));
  return {dtype, {{scale_near((high - low) / 255)}, {zero}}};
}

TensorId Generator::calibrated(const Attributes& attributes, const std::vector<TensorId>& inputs) {
  const Tensor& x = net[inputs[0]];
  if (!is_8_bit(x.dtype)) return net.add(attributes, inputs);

  std::vector<Tensor> reals;
  for (const TensorId id : inputs) reals.push_back(dequantized(net[id]));
  if (inputs.size() == 3) {  // a bias, in units of input scale times weight scale
    const Values stored = values_of(reals[2]);
    reals[2] = generate(reals[2].shape, {}, [&](int64_t channel) {
      return stored[channel] * x.scale() * net[inputs[1]].quantization.scale(channel);
    });
  }
  // Measured before the activation, its bounds fall inside the output's range.
  Operation measured{attributes};
  if (measured.activation() != nullptr && random.percent(70)) *measured.activation() = {};
  return net.add(attributes, inputs, covering(evaluate(measured.attributes, reals), x.dtype));
}

TensorId Generator::mostly_same_encoding(const Attributes& attributes,
                                         const std::vector<TensorId>& inputs) {
  return random.percent(60) ? net.add(attributes, inputs) : calibrated(attributes, inputs);
}

TensorId Generator::convert(TensorId x, DType dtype) {
  if (!is_8_bit(dtype)) return net.add(Convert{}, {x}, Encoding{dtype});
  const Tensor& from = net[x];
  if (from.quantization.scales.size() == 1 && from.dtype != dtype && random.percent(40)) {
    const int32_t shift = dtype == DType::u8 ? 128 : -128;  // only the sign bit changes
    return net.add(Convert{}, {x}, Encoding{dtype, {{from.scale()}, {from.zero_point() + shift}}});
  }
  return net.add(Convert{}, {x}, covering(dequantized(from), dtype));
}

}  // namespace plait::test
