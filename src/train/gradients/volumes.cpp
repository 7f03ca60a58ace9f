#include "train/gradients/rules.h"

namespace plait::train {
namespace {

// What each sum of a window is multiplied by.
Value shares_of(const Pool3D& op, const Backward& back) {
  Shape volume = back.input().shape;
  volume[0] = volume[1] = 1;
  const Value ones = full(back.dy(), volume, 1);
  Pool3D counter = op;
  counter.kind = Pool3D::Kind::sum;
  return emit(op, {ones}) / maximum(emit(counter, {ones}), ones.like(1));
}

// The reverse of `window_sums`.
Value spread_over_windows(Value dy, size_t axis, const SlidingAxis& window) {
  Integers distances(dims(dy).size(), 1);
  distances[axis] = window.stride;
  dy = emit(Dilate{}, {dy, dy.list(distances), dy.like(0)});
  return window_sums(dy, axis, turned(window));
}

}  // namespace

// A convolution of images for each slice of the filter.
Value spelt_out(const Conv3D& op, const Values& inputs) {
  const Shape& x = dims(inputs[0]);
  const Shape& filter = dims(inputs[1]);
  const SlidingAxis depth = op.window.slide(x, filter)[0];
  Window plane = op.window.along(2);
  plane.height = op.window.axes[1];
  Value sum = inputs.size() > 2 && inputs[2] ? flattened(inputs[2]) : Value();
  for (int64_t tap = 0; tap < depth.size; ++tap) {
    const Value images =
        in_shape(tap_of(inputs[0], 1, depth, tap), {x[0] * depth.output, x[2], x[3], x[4]});
    const Value slice = transposed(squeezed(sliced(inputs[1], 0, tap, tap + 1), {0}), {3, 0, 1, 2});
    const Value term = emit(Conv{plane}, {images, slice});
    sum = sum ? term + sum : term;
  }
  return in_shape(sum, {x[0], depth.output, dims(sum)[1], dims(sum)[2], filter[4]});
}

Value spelt_out(const TransposeConv3D& op, const Values& inputs) {
  const Integers y = inputs[3].integers().value();
  const auto axes = op.window.slide({y.begin(), y.end()}, dims(inputs[1]));
  Value x = inputs[0];
  x = emit(Dilate{},
           {x, x.list({1, axes[0].stride, axes[1].stride, axes[2].stride, 1}), x.like(0)});
  Conv3D conv;
  for (size_t i = 0; i < axes.size(); ++i) {
    const SlidingAxis axis = turned(axes[i]);
    x = with_margins(x, i + 1, axis.pad, axis.span(axis.output) - axis.pad - axis.input);
    conv.window.axes[i].dilation = narrow(axis.dilation);
  }
  const Value filter = emit(Reverse{}, {inputs[1], x.list({0, 1, 2})});
  return spelt_out(conv, {x, transposed(filter, {0, 1, 2, 4, 3}), inputs[2]});
}

Value gradient(const Pool3D& op, const Backward& back, size_t /*i*/) {
  if (op.kind == Pool3D::Kind::max) {
    Pool3D finder = op;
    finder.column_major = false;
    const Value positions = emit_all(finder, {back.x()}, {DType::f32, DType::i64})[1];
    return scattered(back.dy(), positions + 1, back.input().shape);
  }
  Value dx = back.dy() * shares_of(op, back);
  const auto axes = op.slide(back);
  for (size_t i = 0; i < axes.size(); ++i) dx = spread_over_windows(dx, i + 2, axes[i]);
  return dx;
}

}  // namespace plait::train
