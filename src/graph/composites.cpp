#include "graph/composites.h"

namespace plait {
namespace {

// Brings those of the listed inputs that have the output's type to its scale too.
void requantize(Values& inputs, std::initializer_list<size_t> listed, Value output) {
  for (const size_t i : listed) {
    if (i >= inputs.size() || !inputs[i]) continue;
    if (inputs[i].dtype() == output.dtype() && inputs[i].tensor().is_quantized()) {
      inputs[i] = converted(inputs[i], output.tensor());
    }
  }
}

// What `split_at` gives, each as a vector of one element.
struct SplitShape {
  Value outer;
  Value length;
  Value inner;
};

SplitShape split_shape(Value x, int32_t axis) {
  const auto product_of = [](Value list) { return reduced(Reduce::Kind::product, list, {0}); };
  const Value shape = shape_of(x);
  // Unlike a range, a single index fails if there is no such axis.
  const Value length =
      emit(StridedSlice{.single = 1}, {shape, x.list({axis}), x.list({0}), x.list({1})});
  return {product_of(sliced(shape, 0, 0, axis)), unsqueezed(length, {0}),
          product_of(sliced(sliced(shape, 0, axis), 0, 1))};
}

}  // namespace

void add_pack(Values inputs, int32_t axis, Value output) {
  const Value axes = output.list({axis});
  for (Value& input : inputs) {
    expect(static_cast<bool>(input), "an input is missing");
    input = emit_like(output.tensor(), Reshape{Reshape::Kind::expand}, {input, axes});
  }
  emit_into(output, Concat{axis}, inputs);
}

void add_rank(Value x, Value output) {
  const Value rank = emit_like(output.tensor(), ShapeOf{}, {shape_of(x)});
  emit_into(output, Reshape{Reshape::Kind::squeeze}, {rank});
}

void add_logical_not(Value x, Value output) {
  expect_numeric(x.tensor(), kBool);
  emit_into(output, Compare{Compare::Kind::equal}, {x, x.like(0)});
}

void add_select(Select op, Values inputs, Value output) {
  requantize(inputs, {1, 2}, output);
  emit_into(output, op, inputs);
}

void add_pad(Values inputs, Value output) {
  requantize(inputs, {0, 2}, output);
  emit_into(output, Pad{}, inputs);
}

void add_along_axis(const Attributes& op, Value x, int32_t axis, Value output) {
  if (axis == -1) return emit_into(output, op, {x});
  const auto [outer, length, inner] = split_shape(x, axis);
  const Value rows = transposed(reshaped(x, joined({outer, length, inner})), {0, 2, 1});
  const Value results = emit_like(output.tensor(), op, {rows});
  emit_into(output, Reshape{}, {transposed(results, {0, 2, 1}), shape_of(x)});
}

void add_shuffle(Value x, int32_t groups, int32_t axis, Value output) {
  expect(groups > 0, "has {} groups", groups);
  const auto [outer, length, inner] = split_shape(x, axis);
  const Value runs = x.list({groups});
  const Value grouped = reshaped(x, joined({outer, runs, length / runs, inner}));
  emit_into(output, Reshape{}, {transposed(grouped, {0, 2, 1, 3}), shape_of(x)});
}

Value rms_normalized(Value x, const Integers& axes, Value gamma, float epsilon) {
  const Value mean_square = reduced(Reduce::Kind::mean, unary(Unary::Kind::square, x), axes);
  return x * (unary(Unary::Kind::rsqrt, mean_square + x.like(epsilon)) * gamma);
}

Value standardized(Value x, const Integers& axes, Value gamma, float epsilon) {
  return rms_normalized(x - reduced(Reduce::Kind::mean, x, axes), axes, gamma, epsilon);
}

Value reversed_axes(Value x) { return reversed(counting(rank_of(x)), 0); }

Value scaled_size(Value image, float height, float width) {
  const std::array factors{height, width};
  const Value size = cast(sliced(shape_of(image), 0, 1, 3), DType::f32);
  return cast(size * constant(image.builder(), DType::f32, {2}, factors.data()), DType::i32);
}

}  // namespace plait
