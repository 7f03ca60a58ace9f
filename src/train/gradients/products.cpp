#include "train/gradients/rules.h"

namespace plait::train {
namespace {

// An image, and a window that slides over it exactly as two SlidingAxes say. A Window's padding
// cannot be negative, nor leave a whole stride unread, so the image is cut there instead.
struct Framed {
  Framed(Value whole, const SlidingAxis& height, const SlidingAxis& width)
      : image(whole), window{frame(1, height), frame(2, width)} {}

  WindowAxis frame(size_t axis, const SlidingAxis& sliding) {
    int64_t before = sliding.pad;
    int64_t after = sliding.span(sliding.output) - before - dims(image)[axis];
    if (after < 0 && after > -sliding.stride) after = 0;
    if (before < 0 || after < 0) {
      image = with_margins(image, axis, std::exchange(before, 0), std::exchange(after, 0));
    }
    return {narrow(sliding.stride), narrow(sliding.dilation), narrow(before), narrow(after)};
  }

  Value image;
  Window window;
};

WindowAxis explicit_axis(const SlidingAxis& axis) {
  const int64_t after = std::max<int64_t>(axis.span(axis.output) - axis.pad - axis.input, 0);
  return {narrow(axis.stride), narrow(axis.dilation), narrow(axis.pad), narrow(after)};
}

// The taps in reverse, and in each group the inputs for the outputs.
Value turned_filter(Value filter, const ConvGeometry& conv) {
  const Value grouped =
      in_shape(filter, {conv.groups, conv.group_outputs(), conv.taps(), conv.group_inputs()});
  return in_shape(reversed(transposed(grouped, {0, 3, 2, 1}), 2),
                  {conv.input_channels, conv.height.size, conv.width.size, conv.group_outputs()});
}

Value as_ohwi(Value filter, Conv::Filter layout) {
  if (layout == Conv::Filter::ohwi) return filter;
  return transposed(filter,
                    layout == Conv::Filter::oihw ? Integers{0, 2, 3, 1} : Integers{3, 1, 2, 0});
}

Value from_hwio(Value filter, Conv::Filter layout) {
  switch (layout) {
    case Conv::Filter::ohwi: return transposed(filter, {3, 0, 1, 2});
    case Conv::Filter::oihw: return transposed(filter, {3, 2, 0, 1});
    case Conv::Filter::ihwo: break;
  }
  return transposed(filter, {2, 0, 1, 3});
}

Value as_rows(Value x, int64_t length) { return in_shape(x, {product(dims(x)) / length, length}); }

// The transpose of one matrix times another.
Value sum_of_outer_products(Value a, Value b) {
  const auto as_image = [](Value rows) {
    return in_shape(rows, {1, 1, dims(rows)[0], dims(rows)[1]});
  };
  return emit(FilterGradient{}, {as_image(a), as_image(b)});
}

Value bias_gradient(const Backward& back) {
  return in_shape(column_sums(back.dy(), back.input(2).elements()), back.input(2).shape);
}

// For weights that are a matrix, in whatever shape. They are read as they lie, in both directions.
Value matrix_gradient(const ConvGeometry& layer, bool outputs_first, const Backward& back,
                      size_t i) {
  const Value dy = as_rows(back.dy(), layer.output_channels);
  if (i == 0) {
    const Value weights =
        as_rows(back.x(1), outputs_first ? layer.input_channels : layer.output_channels);
    return emit(FullyConnected{.transposed = outputs_first}, {dy, weights});
  }
  const Value x = as_rows(back.x(0), layer.input_channels);
  return outputs_first ? sum_of_outer_products(dy, x) : sum_of_outer_products(x, dy);
}

Value filter_gradient(const Conv& op, const ConvGeometry& conv, Value x, Value dy) {
  FilterGradient sums{op.window, narrow(conv.height.size), narrow(conv.width.size),
                      narrow(conv.groups)};
  // With a copy of its channel for each output, a depth multiplier fills whole vectors.
  if (conv.groups > 1 && conv.group_inputs() == 1 && conv.group_outputs() > 1) {
    const Shape& image = dims(x);
    x = broadcast_to(in_shape(x, {product(image), 1}), {product(image), conv.group_outputs()});
    x = in_shape(x, {image[0], image[1], image[2], conv.output_channels});
    sums.groups = narrow(conv.output_channels);
  }
  return from_hwio(emit(sums, {x, dy}), op.filter);
}

void expect_float_input(const Backward& back) {
  expect_supported(is_float(back.input(0).dtype), "it multiplies quantized values");
}

}  // namespace

Value convolved_back(Value dy, Value filter, const ConvGeometry& conv) {
  const SlidingAxis& height = conv.height;
  const SlidingAxis& width = conv.width;
  const auto spread = [&](Value image) {
    if (height.stride == 1 && width.stride == 1) return image;
    return emit(Dilate{}, {image, dy.list({1, height.stride, width.stride, 1}), dy.like(0)});
  };
  // With one tap, the product can come first, and spare the zeros.
  if (conv.taps() == 1) {
    Value dx = spread(emit(Conv{}, {dy, turned_filter(filter, conv)}));
    dx = with_margins(dx, 1, -height.pad, height.input + height.pad - dims(dx)[1]);
    return with_margins(dx, 2, -width.pad, width.input + width.pad - dims(dx)[2]);
  }
  if (height.stride * width.stride > 1 && conv.groups * height.dilation * width.dilation == 1) {
    return emit(TransposeConv{{explicit_axis(height), explicit_axis(width)}},
                {dy, transposed(filter, {3, 1, 2, 0}), Value(),
                 dy.list({conv.batch, height.input, width.input, conv.input_channels})});
  }
  const Framed framed(spread(dy), turned(height), turned(width));
  return emit(Conv{framed.window}, {framed.image, turned_filter(filter, conv)});
}

Value gradient(const Conv& op, const Backward& back, size_t i) {
  expect_float_input(back);
  if (i == 2) return bias_gradient(back);
  const ConvGeometry conv = op.geometry(back);
  if (conv.is_pointwise() && conv.groups == 1) {
    return in_shape(matrix_gradient(conv, op.channel_axis() == 0, back, i), back.input(i).shape);
  }
  return i == 0 ? convolved_back(back.dy(), as_ohwi(back.x(1), op.filter), conv)
                : filter_gradient(op, conv, back.x(0), back.dy());
}

Value gradient(const TransposeConv& op, const Backward& back, size_t i) {
  if (i == 2) return bias_gradient(back);
  const TransposeConv::Geometry conv = op.geometry(back);
  const Framed dy(back.dy(), conv.height, conv.width);
  if (i == 0) return emit(Conv{dy.window, Conv::Filter::ihwo}, {dy.image, back.x(1)});
  const FilterGradient sums{dy.window, narrow(conv.height.size), narrow(conv.width.size)};
  return from_hwio(emit(sums, {dy.image, back.x(0)}), Conv::Filter::ihwo);
}

Value gradient(const FullyConnected& op, const Backward& back, size_t i) {
  expect_float_input(back);
  if (i == 2) return bias_gradient(back);
  return in_shape(matrix_gradient(op.geometry(back), !op.transposed, back, i), back.input(i).shape);
}

Value gradient(const BatchMatMul& op, const Backward& back, size_t i) {
  const Value dy = back.dy();
  const Value other = back.x(1 - i);
  const auto product = [&](Value a, bool transposes_a, Value b, bool transposes_b) {
    return summed_to(emit(BatchMatMul{transposes_a, transposes_b}, {a, b}), back.input(i).shape);
  };
  if (i == 0) {
    return op.transpose_a ? product(other, op.transpose_b, dy, true)
                          : product(dy, false, other, !op.transpose_b);
  }
  return op.transpose_b ? product(dy, true, other, op.transpose_a)
                        : product(other, !op.transpose_a, dy, false);
}

}  // namespace plait::train
