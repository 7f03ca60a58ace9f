#include "graph/composites.h"

namespace plait::composite {
namespace {

const Tensor& tensor_of(GraphBuilder& builder, TensorId id) { return builder.graph().tensors[id]; }

// Brings those of the listed inputs that have the output's type to its scale too.
void requantize(GraphBuilder& builder, std::vector<TensorId>& inputs,
                std::initializer_list<size_t> listed, TensorId output) {
  const Tensor& model = tensor_of(builder, output);
  for (const size_t i : listed) {
    if (i >= inputs.size() || inputs[i] == kAbsent) continue;
    const Tensor& input = tensor_of(builder, inputs[i]);
    if (input.dtype == model.dtype && input.is_quantized()) {
      inputs[i] = builder.converted(inputs[i], model);
    }
  }
}

// list[begin:end], or with `op` another form of it.
TensorId part_of(GraphBuilder& builder, TensorId list, int32_t begin, int32_t end,
                 StridedSlice op = {}) {
  return builder.apply(
      op, {list, builder.integers({begin}), builder.integers({end}), builder.integers({1})});
}

TensorId product_of(GraphBuilder& builder, TensorId list) {
  return builder.apply(Reduce{Reduce::Kind::product, true}, {list, builder.integers({0})});
}

TensorId mean_of(GraphBuilder& builder, TensorId x, TensorId axes) {
  return builder.apply(Reduce{Reduce::Kind::mean, true}, {x, axes});
}

// What `split_at` gives, each as a vector of one element.
struct SplitShape {
  TensorId outer;
  TensorId length;
  TensorId inner;
};

SplitShape split_shape(GraphBuilder& builder, TensorId shape, int32_t axis) {
  // Unlike a range, a single index fails if there is no such axis.
  const TensorId length = part_of(builder, shape, axis, 0, {.single = 1});
  const TensorId rest = part_of(builder, shape, axis, 0, {.open_end = 1});
  return {product_of(builder, part_of(builder, shape, 0, axis)),
          builder.apply(Reshape{Reshape::Kind::unscalar}, {length}),
          product_of(builder, part_of(builder, rest, 1, 0, {.open_end = 1}))};
}

TensorId reshaped(GraphBuilder& builder, TensorId x, std::vector<TensorId> dimensions) {
  return builder.apply(Reshape{}, {x, builder.apply(Concat{}, std::move(dimensions))});
}

TensorId transposed(GraphBuilder& builder, TensorId x, std::initializer_list<int32_t> axes) {
  return builder.apply(Transpose{}, {x, builder.integers(axes)});
}

}  // namespace

void pack(GraphBuilder& builder, std::vector<TensorId> inputs, int32_t axis, TensorId output) {
  const TensorId axes = builder.integers({axis});
  for (TensorId& input : inputs) {
    expect(input != kAbsent, "an input is missing");
    input =
        builder.apply(Reshape{Reshape::Kind::expand}, {input, axes}, tensor_of(builder, output));
  }
  builder.add(Concat{axis}, std::move(inputs), {output});
}

void rank_of(GraphBuilder& builder, TensorId x, TensorId output) {
  builder.add(Reshape{Reshape::Kind::squeeze}, {shape_of(builder, shape_of(builder, x))}, {output});
}

void logical_not(GraphBuilder& builder, TensorId x, TensorId output) {
  expect_numeric(tensor_of(builder, x), kBool);
  const TensorId no = builder.stored_scalar(0, tensor_of(builder, x));
  builder.add(Compare{Compare::Kind::equal}, {x, no}, {output});
}

void select(GraphBuilder& builder, Select op, std::vector<TensorId> inputs, TensorId output) {
  requantize(builder, inputs, {1, 2}, output);
  builder.add(op, std::move(inputs), {output});
}

void pad(GraphBuilder& builder, std::vector<TensorId> inputs, TensorId output) {
  requantize(builder, inputs, {0, 2}, output);
  builder.add(Pad{}, std::move(inputs), {output});
}

TensorId rms_normalized(GraphBuilder& builder, TensorId x, TensorId axes, TensorId gamma,
                        float epsilon) {
  using enum Binary::Kind;
  const TensorId mean_square =
      mean_of(builder, builder.apply(Unary{Unary::Kind::square}, {x}), axes);
  const TensorId safe = builder.apply(Binary{add}, {mean_square, builder.real(epsilon)});
  const TensorId inverse = builder.apply(Unary{Unary::Kind::rsqrt}, {safe});
  return builder.apply(Binary{multiply}, {x, builder.apply(Binary{multiply}, {inverse, gamma})});
}

TensorId standardized(GraphBuilder& builder, TensorId x, TensorId axes, TensorId gamma,
                      float epsilon) {
  const TensorId centred =
      builder.apply(Binary{Binary::Kind::subtract}, {x, mean_of(builder, x, axes)});
  return rms_normalized(builder, centred, axes, gamma, epsilon);
}

TensorId shape_of(GraphBuilder& builder, TensorId x) {
  return builder.apply(ShapeOf{}, {x}, {.name = "shape", .dtype = DType::i32});
}

TensorId reversed_axes(GraphBuilder& builder, TensorId x) {
  const TensorId rank = shape_of(builder, shape_of(builder, x));
  const TensorId axes =
      builder.apply(Arange{}, {builder.integers({0}), rank, builder.integers({1})});
  return builder.apply(Reverse{}, {axes, builder.integers({0})});
}

TensorId scaled_size(GraphBuilder& builder, TensorId image, float height, float width) {
  const float values[] = {height, width};
  const TensorId factors = builder.graph().tensors.add(
      {.name = "factors", .shape = {2}, .constant = SharedBytes::copy_of(values, sizeof values)});
  const TensorId size = part_of(builder, shape_of(builder, image), 1, 3);
  const TensorId real = builder.apply(Cast{}, {size}, tensor_of(builder, factors));
  const TensorId scaled = builder.apply(Binary{Binary::Kind::multiply}, {real, factors});
  return builder.apply(Cast{}, {scaled}, tensor_of(builder, size));
}

TensorId to_nhwc(GraphBuilder& builder, TensorId nchw) {
  return transposed(builder, nchw, {0, 2, 3, 1});
}

void to_nchw(GraphBuilder& builder, TensorId nhwc, TensorId output) {
  builder.add(Transpose{}, {nhwc, builder.integers({0, 3, 1, 2})}, {output});
}

void along_axis(GraphBuilder& builder, const Attributes& op, TensorId x, int32_t axis,
                TensorId output) {
  if (axis == -1) {
    builder.add(op, {x}, {output});
    return;
  }
  const TensorId shape = shape_of(builder, x);
  const auto [outer, length, inner] = split_shape(builder, shape, axis);
  const TensorId rows =
      transposed(builder, reshaped(builder, x, {outer, length, inner}), {0, 2, 1});
  const TensorId results = builder.apply(op, {rows}, tensor_of(builder, output));
  builder.add(Reshape{}, {transposed(builder, results, {0, 2, 1}), shape}, {output});
}

void shuffle(GraphBuilder& builder, TensorId x, int32_t groups, int32_t axis, TensorId output) {
  expect(groups > 0, "has {} groups", groups);
  const TensorId shape = shape_of(builder, x);
  const auto [outer, length, inner] = split_shape(builder, shape, axis);
  const TensorId runs = builder.integers({groups});
  const TensorId run = builder.apply(Binary{Binary::Kind::divide}, {length, runs});
  const TensorId grouped = reshaped(builder, x, {outer, runs, run, inner});
  builder.add(Reshape{}, {transposed(builder, grouped, {0, 2, 1, 3}), shape}, {output});
}

}  // namespace plait::composite
