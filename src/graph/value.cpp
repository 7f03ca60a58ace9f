#include "graph/value.h"

#include <numeric>
#include <utility>

namespace plait {
namespace {

std::vector<TensorId> operands_within(GraphBuilder& builder, const Values& inputs) {
  std::vector<TensorId> operands;
  for (const Value& input : inputs) operands.push_back(input.within(builder).id());
  return operands;
}

GraphBuilder& innermost_builder(const Values& inputs) {
  expect(!inputs.empty(), "has no input");
  const auto depth = [](const Value& value) { return value ? value.builder().depth() : -1; };
  return std::ranges::max(inputs, {}, depth).builder();
}

}  // namespace

Values values_of(GraphBuilder& builder, std::span<const TensorId> ids) {
  Values values;
  for (const TensorId id : ids) values.emplace_back(builder, id);
  return values;
}

Value remembered(std::map<TensorId, TensorId>& results, Value x, FunctionRef<Value()> make) {
  if (!results.contains(x.id())) {
    const TensorId result = make().id();
    results[x.id()] = result;
  }
  return {x.builder(), results[x.id()]};
}

GraphBuilder& Value::builder() const {
  if (builder_ == nullptr) fail(ErrorCode::invalid_model, "an input is missing");
  return *builder_;
}

Value Value::within(GraphBuilder& inner) const {
  return *this ? Value(inner, inner.capture(*builder_, id_)) : Value();
}

size_t Value::known_rank() const {
  if (const Rank known = rank()) return *known;
  fail(ErrorCode::unsupported, "needs the rank of '{}', which only a run can tell", tensor().name);
}

std::optional<Integers> Value::integers() const {
  const Tensor& list = tensor();
  if (!list.is_constant() || !is_numeric(list, kIndex)) return std::nullopt;
  Integers numbers(list.elements());
  for (int64_t i = 0; i < std::ssize(numbers); ++i) {
    numbers[i] = element_as<int64_t>(list.dtype, list.constant.data(), i);
  }
  return numbers;
}

std::optional<double> Value::number() const {
  if (!tensor().is_constant() || tensor().elements() != 1) return std::nullopt;
  return element_as<double>(dtype(), tensor().constant.data(), 0);
}

Value Value::like(double number) const {
  const DType type = widened(dtype());
  return with_type(type, [&]<class T>() {
    T element{};
    if constexpr (std::is_integral_v<T>) {
      element = saturated<T>(number);
    } else {
      element = static_cast<T>(number);
    }
    return constant(builder(), type, {}, &element);
  });
}

Value Value::index(int64_t number) const { return constant(builder(), DType::i64, {}, &number); }

Value Value::list(const Integers& numbers) const {
  return constant(builder(), DType::i64, {std::ssize(numbers)}, numbers.data());
}

Values emit_all(const Attributes& op, const Values& inputs, const std::vector<DType>& types) {
  GraphBuilder& builder = innermost_builder(inputs);
  std::vector<TensorId> operands = operands_within(builder, inputs);
  const Tensor& first = inputs[0].tensor();
  std::vector<TensorId> outputs;
  Values results;
  for (const DType dtype : types) {
    const Tensor output{
        first.name, dtype, {}, dtype == first.dtype ? first.quantization : Quantization{}};
    outputs.push_back(builder.graph().tensors.add(output));
    results.emplace_back(builder, outputs.back());
    builder.catch_up();  // which may refuse the many copies of a long name before they are made
  }
  builder.add(op, std::move(operands), std::move(outputs));
  return results;
}

Value emit_as(DType dtype, const Attributes& op, const Values& inputs) {
  return emit_all(op, inputs, {dtype})[0];
}

Value emit(const Attributes& op, const Values& inputs) {
  expect(!inputs.empty(), "has no input");
  return emit_as(inputs[0].dtype(), op, inputs);
}

Value emit_like(const Tensor& model, const Attributes& op, const Values& inputs) {
  GraphBuilder& builder = innermost_builder(inputs);
  const Value output(
      builder, builder.graph().tensors.add({model.name, model.dtype, {}, model.quantization}));
  emit_into(output, op, inputs);
  return output;
}

void emit_into(Value output, const Attributes& op, const Values& inputs) {
  output.builder().add(op, operands_within(output.builder(), inputs), {output.id()});
}

Value unary(Unary::Kind kind, Value x) { return emit(Unary{kind}, {x}); }
Value binary(Binary::Kind kind, Value a, Value b) { return emit(Binary{kind}, {a, b}); }
Value clamped(Value x, Activation range) { return emit(Unary{.activation = range}, {x}); }
Value maximum(Value a, Value b) { return binary(Binary::Kind::maximum, a, b); }
Value minimum(Value a, Value b) { return binary(Binary::Kind::minimum, a, b); }

Value operator-(Value x) { return unary(Unary::Kind::negate, x); }
Value operator+(Value a, Value b) { return binary(Binary::Kind::add, a, b); }
Value operator-(Value a, Value b) { return binary(Binary::Kind::subtract, a, b); }
Value operator*(Value a, Value b) { return binary(Binary::Kind::multiply, a, b); }
Value operator/(Value a, Value b) { return binary(Binary::Kind::divide, a, b); }
Value operator+(Value a, double b) { return b == 0 ? a : a + a.like(b); }
Value operator*(Value a, double b) { return b == 1 ? a : a * a.like(b); }
Value operator/(Value a, double b) { return b == 1 ? a : a / a.like(b); }

Value equal(Value a, Value b) {
  return emit_as(DType::boolean, Compare{Compare::Kind::equal}, {a, b});
}
Value less(Value a, Value b) {
  return emit_as(DType::boolean, Compare{Compare::Kind::less}, {a, b});
}
Value less_equal(Value a, Value b) {
  return emit_as(DType::boolean, Compare{Compare::Kind::less_equal}, {a, b});
}

Value logical_not(Value x) {
  expect_numeric(x.tensor(), kBool);
  return equal(x, x.like(0));
}

Value where(Value condition, Value then, Value otherwise) {
  return emit_as(then.dtype(), Select{}, {condition, then, otherwise});
}

Value cast(Value x, DType dtype) {
  dtype = widened(dtype);
  const std::map<TensorId, TensorId>& floats = x.builder().float_forms;
  if (dtype == DType::f32 && floats.contains(x.id())) return {x.builder(), floats.at(x.id())};
  return widened(x.dtype()) == dtype ? x : emit_as(dtype, Cast{}, {x});
}

Value rounded_cast(Value x, DType dtype) {
  if (x.dtype() == dtype) return x;
  const bool changes_width = is_16_bit_float(dtype) || is_16_bit_float(x.dtype());
  return changes_width ? emit_as(dtype, Cast{}, {x}) : cast(x, dtype);
}

Value converted(Value x, const Tensor& model) {
  return {x.builder(), x.builder().converted(x.id(), model)};
}

Value dequantized(Value x) { return converted(x, {.dtype = DType::f32}); }

Value in_width(Value x, DType dtype) {
  return x.dtype() == dtype ? x : emit_as(dtype, Convert{}, {x});
}

Value as_reals(Value x) { return is_numeric(x.tensor(), kInteger) ? cast(x, DType::f64) : x; }

Value shape_of(Value x) {
  return remembered(x.builder().shapes, x, [&] { return emit_as(DType::i64, ShapeOf{}, {x}); });
}

Value rank_of(Value x) { return shape_of(shape_of(x)); }

Value length_of(Value x, int64_t axis) {
  if (const Shape* shape = x.shape()) return x.list({(*shape)[resolve_axis(axis, shape->size())]});
  return gathered(shape_of(x), x.list({axis}));
}

Value reshaped(Value x, Value shape) { return emit(Reshape{}, {x, shape}); }

Value reshaped(Value x, const Integers& shape) {
  const bool keeps = std::ranges::count(shape, 0) > 0;
  return emit(Reshape{keeps ? Reshape::Kind::to_shape_keeping : Reshape::Kind::to_shape},
              {x, x.list(shape)});
}

Value flattened(Value x) { return reshaped(x, Integers{-1}); }

Value unsqueezed(Value x, const Integers& axes) {
  if (axes.empty()) return x;
  return emit(Reshape{axes.size() == 1 ? Reshape::Kind::expand : Reshape::Kind::unsqueeze},
              {x, x.list(axes)});
}

Value squeezed(Value x, const Integers& axes) {
  return axes.empty() ? x : emit(Reshape{Reshape::Kind::squeeze}, {x, x.list(axes)});
}

Value transposed(Value x, const Integers& permutation) {
  // As int32, like those of the graph's own builders.
  std::vector<int32_t> axes;
  for (const int64_t axis : permutation) axes.push_back(narrow(axis));
  return emit(Transpose{}, {x, {x.builder(), x.builder().integers(axes)}});
}

Value with_axis_moved(Value x, int64_t from, int64_t to) {
  if (from == to) return x;
  Integers axes(x.known_rank());
  const size_t source = resolve_axis(from, axes.size());
  const size_t target = resolve_axis(to, axes.size());
  if (source == target) return x;
  std::iota(axes.begin(), axes.end(), 0);
  axes.erase(axes.begin() + source);
  axes.insert(axes.begin() + target, source);
  return transposed(x, axes);
}

Value reversed(Value x, int64_t axis) { return emit(Reverse{}, {x, x.list({axis})}); }

Value joined(const Values& parts, int64_t axis) {
  return parts.size() == 1 ? parts[0] : emit(Concat{narrow(axis)}, parts);
}

Values equal_parts(Value x, int64_t axis, size_t count) {
  if (count == 1) return {x};
  return emit_all(Cut{}, {x, x.list({axis})}, std::vector(count, x.dtype()));
}

Value sliced(Value x, int64_t axis, Value begin, Value end) {
  return emit(SliceAxes{}, {x, begin, end, x.list({axis})});
}

Value sliced(Value x, int64_t axis, int64_t begin, int64_t end) {
  return sliced(x, axis, x.list({begin}), x.list({end}));
}

Value gathered(Value x, Value indices, int64_t axis) {
  return emit(Gather{.axis = narrow(axis), .wraps = true}, {x, indices});
}

Value filled(Value shape, Value scalar) { return emit(BroadcastTo{}, {scalar, shape}); }

Value counting(Value count) { return emit(Arange{}, {count.like(0), count, count.like(1)}); }

Value reduced(Reduce::Kind kind, Value x, const Integers& axes, bool keep_dims) {
  Integers from_end = axes;
  if (const Rank rank = x.rank(); rank > size_t{0}) {
    for (int64_t& axis : from_end) axis = static_cast<int64_t>(resolve_axis(axis, *rank) - *rank);
  }
  return axes.empty() ? x : emit(Reduce{kind, keep_dims}, {x, x.list(from_end)});
}

bool is_last_axis(Value x, int64_t axis) {
  return axis == -1 || (axis >= 0 && x.rank() == static_cast<size_t>(axis) + 1);
}

Value along_last_axis(Value x, int64_t axis, FunctionRef<Value(Value)> work) {
  return with_axis_moved(work(with_axis_moved(x, axis, -1)), -1, axis);
}

int32_t narrow(int64_t number) {
  expect(std::in_range<int32_t>(number), "the number {} is out of range", number);
  return static_cast<int32_t>(number);
}

}  // namespace plait
