#include "backends/reference/families.h"
#include "graph/extremes.h"

namespace plait::reference {
namespace {

void compute(const FilterGradient& op, const Call& call) {
  const ConvGeometry conv = op.geometry(call);
  const Reader x(call, 0);
  const Reader dy(call, 1);
  const Shape pixels{conv.batch, conv.height.output, conv.width.output};
  for_each_position(call.output().shape, [&](int64_t index, const Coordinates& weight) {
    const int64_t channel = weight[3] / conv.group_outputs() * conv.group_inputs() + weight[2];
    double sum = 0;
    for_each_position(pixels, [&](int64_t pixel, const Coordinates& at) {
      const int64_t row = conv.height.source(at[1], weight[0]);
      const int64_t column = conv.width.source(at[2], weight[1]);
      const bool is_inside =
          row >= 0 && row < conv.height.input && column >= 0 && column < conv.width.input;
      const int64_t source = (at[0] * conv.height.input + row) * conv.width.input + column;
      sum += double{is_inside ? x(source * conv.input_channels + channel) : 0} *
             dy(pixel * conv.output_channels + weight[3]);
    });
    call.out<float>()[index] = static_cast<float>(sum);
  });
}

void compute(const MaxPoolGradient& op, const Call& call) {
  const PoolGeometry pool = op.pool.geometry(call);
  const Reader x(call, 0);
  std::fill_n(call.out<float>(), call.output().elements(), 0);
  for_each_position(call.input(1).shape, [&](int64_t index, const Coordinates& at) {
    const auto& [batch, height, width, channels] = pool;
    int64_t largest = -1;
    for (int64_t row = height.first_tap(at[1]); row < height.end_tap(at[1]); ++row) {
      const int64_t line = at[0] * height.input + height.source(at[1], row);
      for (int64_t column = width.first_tap(at[2]); column < width.end_tap(at[2]); ++column) {
        const int64_t tap = (line * width.input + width.source(at[2], column)) * channels + at[3];
        if (largest < 0 || is_new_maximum(x(tap), x(largest))) largest = tap;
      }
    }
    if (largest >= 0) call.out<float>()[largest] += call.in<float>(1)[index];
  });
}

void compute(const ClampGradient& op, const Call& call) {
  const Reader y(call, 0);
  const Reader dy(call, 1);
  for (int64_t i = 0; i < call.output().elements(); ++i) {
    call.out<float>()[i] = y(i) <= op.range.min || y(i) >= op.range.max ? 0 : dy(i);
  }
}

}  // namespace

void evaluate(const OneOf<GradientOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
