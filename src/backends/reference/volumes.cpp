#include "backends/reference/families.h"

namespace plait::reference {
namespace {

// `source(axis, position, tap)` is where a tap of an output position meets the input, if anywhere.
template <class Source>
void convolve_volume(const Call& call, Activation activation, size_t output_axis,
                     const Source& source) {
  const Shape& x = call.input(0).shape;
  const Shape& w = call.input(1).shape;
  const Coordinates x_strides = strides_of(x);
  const Coordinates w_strides = strides_of(w);
  const int64_t input_stride = w_strides[output_axis == 4 ? 3 : 4];
  const Writer write(call, activation);
  for_each_position(call.output().shape, [&](int64_t index, const Coordinates& at) {
    double sum = call.has_input(2) ? call.in<float>(2)[at[4]] : 0;
    for_each_position({w[0], w[1], w[2]}, [&](int64_t /*tap*/, const Coordinates& tap) {
      Coordinates from{at[0]};
      for (size_t axis = 0; axis < 3; ++axis) {
        from.push_back(source(axis, at[axis + 1], tap[axis]));
        if (from.back() < 0 || from.back() >= x[axis + 1]) return;
      }
      const float* values = call.in<float>(0) + offset_of(from, x_strides);
      const float* weights =
          call.in<float>(1) + offset_of(tap, w_strides) + at[4] * w_strides[output_axis];
      for (int64_t i = 0; i < x[4]; ++i) sum += double{values[i]} * weights[i * input_stride];
    });
    write(index, static_cast<float>(sum));
  });
}

void compute(const Conv3D& op, const Call& call) {
  const auto axes = op.window.slide(call.input(0).shape, call.input(1).shape);
  convolve_volume(call, op.activation, 4, [&](size_t axis, int64_t position, int64_t tap) {
    return axes[axis].source(position, tap);
  });
}

void compute(const TransposeConv3D& op, const Call& call) {
  const auto axes = op.window.slide(call.output().shape, call.input(1).shape);
  convolve_volume(call, op.activation, 3, [&](size_t axis, int64_t position, int64_t tap) {
    return axes[axis].reader(position, tap);
  });
}

}  // namespace

void evaluate(const OneOf<VolumeOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
