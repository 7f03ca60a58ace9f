// Subjects for arithmetic, comparisons, casts, extremes, normalizations and the FFT.

#include "support/generator.h"
#include "support/random_nets.h"

namespace plait::test {
namespace {

// Some are large enough to be shared between threads, and some have many short rows.
Shape math_shape(Generator& g) {
  if (g.random.percent(8)) return {g.random.between(2, 30), g.random.between(20, 60), g.channels()};
  if (g.random.percent(10)) return {g.random.between(60, 300), g.random.between(2, 17)};
  Shape shape = Shape::filled(g.random.between(1, 4), 1);
  for (int64_t& dim : shape) dim = g.random.between(1, 5);
  shape.back() = g.channels();
  return shape;
}

// Here int16 is quantized.
Encoding math_encoding(Generator& g, DType dtype) {
  if (dtype != DType::i16) return g.encoding(dtype);
  const auto zero = static_cast<int32_t>(g.random.pick({0, 0, -100}));
  return {dtype, {{static_cast<float>(g.random.real(1e-4, 2e-4))}, {zero}}};
}

TensorId math_input(Generator& g, DType dtype, const Shape& shape) {
  return g.net.input(g.values(shape, math_encoding(g, dtype)));
}

Shape maybe_narrowed(Generator& g, const Shape& shape) {
  return g.random.percent(50) ? g.narrowed(shape) : shape;
}

TensorId any_function(Generator& g, DType dtype) {
  const auto kind = static_cast<Unary::Kind>(g.random.between(0, index_of(Unary::Kind::erf)));
  const TensorId x = math_input(g, dtype, math_shape(g));
  return g.net.add(Unary{.kind = kind, .slope = 0.2F}, {x}, math_encoding(g, dtype));
}

TensorId any_arithmetic(Generator& g, DType dtype) {
  using enum Binary::Kind;
  Binary op{g.random.pick({divide, squared_difference})};
  if (dtype == DType::i16) op.kind = g.random.pick({op.kind, add, add, multiply, maximum, prelu});
  if (dtype == DType::i32) op.kind = g.random.pick({op.kind, floor_divide, floor_modulo});
  if (g.random.percent(30)) op.activation = Activation::relu6();
  const Shape shape = math_shape(g);
  const TensorId a = math_input(g, dtype, maybe_narrowed(g, shape));
  const TensorId b = math_input(g, dtype, maybe_narrowed(g, shape));
  return g.net.add(op, {a, b}, math_encoding(g, dtype));
}

// A comparison, among few enough values that some are equal, and a choice by its result.
TensorId compare_and_select(Generator& g, DType dtype) {
  const Shape shape = math_shape(g);
  const Encoding encoding = g.encoding(dtype);
  const auto few = [&] {
    return g.net.input(generate(maybe_narrowed(g, shape), encoding, [&](int64_t /*index*/) {
      return dtype == DType::f32 ? g.random.pick({0.0, 1.0, 2.0, std::nan("")})
                                 : g.random.pick({0.0, 1.0, 2.0});
    }));
  };
  const auto any = [&] { return g.net.input(g.values(maybe_narrowed(g, shape), encoding)); };
  const Compare compare{static_cast<Compare::Kind>(g.random.between(0, 3))};
  const TensorId condition = g.net.add(compare, {few(), few()}, Encoding{DType::boolean});
  return g.net.add(Select{}, {condition, any(), any()}, encoding);
}

TensorId any_cast(Generator& g, DType dtype) {
  const TensorId x = g.net.input(g.values(math_shape(g), {dtype}));
  return g.net.add(Cast{}, {x}, Encoding{dtype == DType::f32 ? DType::i32 : DType::f32});
}

// From one of the types of masks and positions to another, through a comparison and some logic.
TensorId mask_arithmetic(Generator& g, DType dtype) {
  using enum DType;
  const Shape shape = math_shape(g);
  const auto few = [&](DType type) {
    const auto any = [&](int64_t /*index*/) { return g.random.pick({0.0, 0.0, 1.0, -2.5, 7.0}); };
    const TensorId real = g.net.input(generate(maybe_narrowed(g, shape), {}, any));
    const TensorId other = g.net.add(Cast{}, {real}, Encoding{g.random.pick({boolean, i32, i64})});
    return g.net.add(Cast{}, {other}, Encoding{type});
  };
  const Compare compare{static_cast<Compare::Kind>(g.random.between(0, 3))};
  const TensorId holds = g.net.add(compare, {few(dtype), few(dtype)}, Encoding{boolean});
  const Binary logic{g.random.pick({Binary::Kind::maximum, Binary::Kind::minimum})};
  const TensorId condition = g.net.add(logic, {holds, few(boolean)});
  const Encoding result{g.random.pick({boolean, i64, f32})};
  return g.net.add(Select{}, {condition, few(result.dtype), few(result.dtype)}, result);
}

TensorId layer_norm(Generator& g, DType dtype) {
  const Shape shape = math_shape(g);
  const auto maybe_row = [&] {
    return g.random.percent(70) ? g.operand(g.values({shape.back()}, {dtype}), 30) : kAbsent;
  };
  // Next to no variance would magnify the rounding of the mean.
  const LayerNorm op{shape.back() < 8 ? 0.5F : 1e-5F, g.random.percent(70)};
  return g.net.add(op, {math_input(g, dtype, shape), maybe_row(), maybe_row()});
}

TensorId wide_convert(Generator& g, DType wide) {
  DType other = g.random.pick({DType::f32, DType::f16, DType::i8, DType::u8, wide});
  if (g.random.percent(50)) std::swap(wide, other);
  const TensorId x = math_input(g, wide, math_shape(g));
  return g.net.add(Convert{}, {x}, math_encoding(g, other));
}

TensorId wide_softmax(Generator& g, DType wide) {
  const TensorId x = math_input(g, g.random.pick({wide, DType::i8}), math_shape(g));
  return g.net.add(Softmax{}, {x}, Encoding{wide, {{0x1p-15F}, {0}}});
}

TensorId any_extreme(Generator& g, DType dtype) {
  const Shape shape = math_shape(g);
  Values axes(g.random.between(0, 2));
  for (double& axis : axes) axis = static_cast<double>(g.random.between(0, std::ssize(shape) - 1));
  const Reduce op{g.random.pick({Reduce::Kind::max, Reduce::Kind::min}), g.random.percent(50)};
  return g.net.add(op, {math_input(g, dtype, shape), g.net.integers(axes)});
}

TensorId any_normalization(Generator& g, DType dtype) {
  const Normalize op{g.random.pick({Normalize::Kind::l2, Normalize::Kind::log_softmax})};
  return g.net.add(op, {math_input(g, dtype, math_shape(g))});
}

TensorId spectrum_part(Generator& g, DType dtype) {
  const int64_t width = int64_t{1} << g.random.between(1, 9);
  const Shape shape = {g.random.between(1, 70), g.random.between(1, 2),
                       width + g.random.between(-1, 2)};
  const TensorId spectrum = g.net.add(
      RealFft{}, {math_input(g, dtype, shape), g.net.integers({1, static_cast<double>(width)})},
      Encoding{DType::c64});
  const ComplexPart part{static_cast<ComplexPart::Kind>(g.random.between(0, 2))};
  return g.net.add(part, {spectrum}, Encoding{});
}

}  // namespace

std::vector<OperationSubject> math_subjects() {
  using enum DType;
  std::vector<OperationSubject> subjects;
  const auto add = [&](const char* name, auto make, std::initializer_list<DType> dtypes,
                       bool on_opencl = false) {
    for (const DType dtype : dtypes) {
      subjects.push_back({format("{}_{}", name, dtype), dtype, make, on_opencl});
    }
  };
  add("function", any_function, {f32, i8, i16});
  add("arithmetic", any_arithmetic, {f32, i8, u8, i16, i32});
  add("compare_and_select", compare_and_select, {f32, i8, u8, i32});
  add("cast", any_cast, {f32, i8, u8, i16, i32, boolean});
  add("mask", mask_arithmetic, {f32, i64, boolean}, /*on_opencl=*/true);
  add("layer_norm", layer_norm, {f32}, /*on_opencl=*/true);
  add("wide_convert", wide_convert, {i16});
  add("wide_softmax", wide_softmax, {i16});
  add("extreme", any_extreme, {f32, i8, u8}, /*on_opencl=*/true);
  add("normalization", any_normalization, {f32});
  add("spectrum", spectrum_part, {f32});
  return subjects;
}

}  // namespace plait::test
