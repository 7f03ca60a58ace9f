#include "backends/reference/families.h"
#include "backends/reference/numbers.h"
#include "graph/extremes.h"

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

// Calls `visit(position in x)` for each tap of an output position that lies inside the input.
template <class Visit>
void for_each_inner_tap(const std::array<SlidingAxis, 3>& axes, const Coordinates& at,
                        const Visit& visit) {
  Shape taps;
  for (size_t i = 0; i < axes.size(); ++i) {
    taps.push_back(std::max<int64_t>(0, axes[i].end_tap(at[i + 2]) - axes[i].first_tap(at[i + 2])));
  }
  for_each_position(taps, [&](int64_t /*index*/, const Coordinates& tap) {
    Coordinates from = at;
    for (size_t i = 0; i < axes.size(); ++i) {
      from[i + 2] = axes[i].source(at[i + 2], axes[i].first_tap(at[i + 2]) + tap[i]);
    }
    visit(from);
  });
}

template <class T>
void find_maxima(const Pool3D& op, const Call& call) {
  const auto axes = op.slide(call);
  const Shape& x = call.input().shape;
  const Coordinates strides = strides_of(x);
  const Coordinates counted =
      op.column_major ? Coordinates{strides[0], strides[1], 1, x[2], x[2] * x[3]} : strides;
  for_each_position(call.output().shape, [&](int64_t index, const Coordinates& at) {
    T largest = std::numeric_limits<T>::lowest();
    int64_t position = -1;
    for_each_inner_tap(axes, at, [&](const Coordinates& from) {
      const T value = call.in<T>()[offset_of(from, strides)];
      if (position >= 0 && !is_new_maximum(value, largest)) return;
      largest = value;
      position = offset_of(from, counted);
    });
    call.out<T>()[index] = largest;
    if (call.output_count() > 1) call.out<int64_t>(1)[index] = position;
  });
}

void compute(const Pool3D& op, const Call& call) {
  if (op.kind == Pool3D::Kind::max) {
    return with_type(call.input().dtype, [&]<class T>() {
      if constexpr (std::is_arithmetic_v<T>) find_maxima<T>(op, call);
    });
  }
  const auto axes = op.slide(call);
  const Coordinates strides = strides_of(call.input().shape);
  const RealReader read(call);
  const RealWriter write(call);
  for_each_position(call.output().shape, [&](int64_t index, const Coordinates& at) {
    double sum = 0;
    double taps = 0;
    for_each_inner_tap(axes, at, [&](const Coordinates& from) {
      sum += read(offset_of(from, strides));
      ++taps;
    });
    if (op.kind != Pool3D::Kind::average) taps = 1;
    for (size_t i = 0; op.kind == Pool3D::Kind::padded_average && i < axes.size(); ++i) {
      taps *= static_cast<double>(axes[i].padded_taps(at[i + 2]));
    }
    write(index, sum / std::max(taps, 1.0));
  });
}

}  // namespace

void evaluate(const OneOf<VolumeOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
