#include "backends/reference/families.h"

namespace plait::reference {
namespace {

struct FloatArithmetic {
  using Sum = double;

  FloatArithmetic(const Call& /*call*/, int64_t /*channel*/) {}

  static Sum product(float x, float weight) { return double{x} * weight; }
  static float result(Sum sum) { return static_cast<float>(sum); }
};

struct QuantizedArithmetic {
  using Sum = uint32_t;  // unsigned, so that it wraps as a vector unit's sum does

  QuantizedArithmetic(const Call& call, int64_t channel)
      : input_zero(call.input(0).zero_point()),
        weight_zero(call.input(1).quantization.zero_point(channel)),
        multiplier(product_multiplier(call.input(0), call.input(1), channel, call.output())) {}

  Sum product(int32_t x, int32_t weight) const { return (x - input_zero) * (weight - weight_zero); }
  float result(Sum sum) const { return static_cast<float>(static_cast<int32_t>(sum)) * multiplier; }

  int32_t input_zero;
  int32_t weight_zero;
  float multiplier;
};

// All output channels of the pixel at `position`, which is (image, row, column).
template <class X, class W>
void convolve_pixel(const ConvGeometry& conv, const Call& call, const Writer& write, int64_t pixel,
                    const Coordinates& position) {
  using Arithmetic =
      std::conditional_t<std::is_integral_v<X>, QuantizedArithmetic, FloatArithmetic>;
  using Sum = typename Arithmetic::Sum;
  const int64_t first_row = conv.height.first_tap(position[1]);
  const int64_t end_row = conv.height.end_tap(position[1]);
  const int64_t first_column = conv.width.first_tap(position[2]);
  const int64_t end_column = conv.width.end_tap(position[2]);
  const int64_t depth = conv.group_inputs();
  const int64_t group_outputs = conv.group_outputs();
  const X* image = call.in<X>(0);

  for (int64_t channel = 0; channel < conv.output_channels; ++channel) {
    const Arithmetic arithmetic(call, channel);
    const int64_t first_input = channel / group_outputs * depth;
    const W* filter = call.in<W>(1) + channel * conv.filter.output;
    Sum sum = call.has_input(2) ? element_as<Sum>(call.input(2).dtype, call.in(2), channel) : 0;
    for (int64_t row = first_row; row < end_row; ++row) {
      const int64_t line = position[0] * conv.height.input + conv.height.source(position[1], row);
      for (int64_t column = first_column; column < end_column; ++column) {
        const int64_t source = line * conv.width.input + conv.width.source(position[2], column);
        const X* x = image + source * conv.input_channels + first_input;
        const W* w = filter + row * conv.filter.row + column * conv.filter.column;
        for (int64_t i = 0; i < depth; ++i) {
          sum += arithmetic.product(x[i], w[i * conv.filter.input]);
        }
      }
    }
    write(pixel * conv.output_channels + channel, arithmetic.result(sum));
  }
}

auto convolve_pixel_for(DType x, DType weights) {
  if (x == DType::f32) {
    return weights == DType::f32 ? convolve_pixel<float, float> : convolve_pixel<float, Half>;
  }
  if (x == DType::i8) {
    return weights == DType::i8 ? convolve_pixel<int8_t, int8_t> : convolve_pixel<int8_t, uint8_t>;
  }
  return weights == DType::i8 ? convolve_pixel<uint8_t, int8_t> : convolve_pixel<uint8_t, uint8_t>;
}

void convolve(const ConvGeometry& conv, Activation activation, const Call& call) {
  const auto one_pixel = convolve_pixel_for(call.input(0).dtype, call.input(1).dtype);
  const Writer write(call, activation);
  for_each_position({conv.batch, conv.height.output, conv.width.output},
                    [&](int64_t pixel, const Coordinates& position) {
                      one_pixel(conv, call, write, pixel, position);
                    });
}

void compute(const Conv& op, const Call& call) { convolve(op.geometry(call), op.activation, call); }

void compute(const FullyConnected& op, const Call& call) {
  convolve(FullyConnected::geometry(call), op.activation, call);
}

}  // namespace

void evaluate(const OneOf<ProductOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
