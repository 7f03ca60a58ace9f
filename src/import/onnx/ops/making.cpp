// Operators that make a tensor from attributes and shapes.

#include "import/onnx/tensors.h"
#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

Value tensor_attribute(Context& op, std::string_view name) {
  const AttributeDef* found = op.attribute(name);
  if (found == nullptr) return {};
  expect(found->tensor != nullptr, "the attribute '{}' is not a tensor", name);
  return {op.emitter(), op.emitter().graph().tensors.add(constant_of(*found->tensor))};
}

Value constant_attribute(Context& op) {
  if (op.attribute("value_int") != nullptr) {
    const int64_t number = op.integer("value_int");
    return constant(op.emitter(), DType::i64, {}, &number);
  }
  if (op.attribute("value_float") != nullptr) {
    const float number = op.real("value_float", 0);
    return constant(op.emitter(), DType::f32, {}, &number);
  }
  if (op.attribute("value_floats") != nullptr) {
    const std::vector<float> numbers = op.reals("value_floats");
    return constant(op.emitter(), DType::f32, {std::ssize(numbers)}, numbers.data());
  }
  return op.attribute("value_ints") != nullptr ? op.list(0, "value_ints")
                                               : tensor_attribute(op, "value");
}

void make_constant(Context& op) {
  const Value value = constant_attribute(op);
  expect_supported(static_cast<bool>(value), "holds no dense tensor of numbers");
  op.give(value);
}

void constant_of_shape(Context& op) {
  const Value given = tensor_attribute(op, "value");
  const float zero = 0;
  op.give(filled(op.input(), given ? reshaped(given, Integers{})
                                   : constant(op.emitter(), DType::f32, {}, &zero)));
}

void list_shape(Context& op) {
  const int64_t start = op.integer("start", 0);
  const int64_t end = op.integer("end", INT64_MAX);
  const Value shape = shape_of(op.input());
  op.give(start == 0 && end == INT64_MAX ? shape : sliced(shape, 0, start, end));
}

void count_elements(Context& op) {
  op.give(reduced(Reduce::Kind::product, shape_of(op.input()), {0}, false));
}

void make_range(Context& op) {
  op.ignore({"stash_type"});
  Values operands = op.inputs();
  const DType dtype = operands[0].dtype();
  for (Value& operand : operands)
    operand = dtype == DType::i16 ? cast(operand, DType::i32) : operand;
  op.give(cast(emit(Arange{.may_lead_away = true, .counts_in_float64 = true}, operands), dtype));
}

// For the matrices of x: each element's column less its row.
Value diagonal_numbers(Value x) {
  return counting(length_of(x, -1)) - unsqueezed(counting(length_of(x, -2)), {1});
}

void eye_like(Context& op) {
  const Value x = op.stored_input(0);
  const auto type = static_cast<ElementType>(op.integer("dtype", 0));
  op.give(rounded_cast(equal(diagonal_numbers(x), x.index(op.integer("k", 0))),
                       type == ElementType::none ? x.dtype() : dtype_of(type)));
}

void triangle(Context& op) {
  const Value x = op.input();
  const Value edge = op.optional_input(1) ? op.input(1) : x.index(0);
  const Value diagonals = diagonal_numbers(x);
  op.give(where(op.flag("upper", true) ? less_equal(edge, diagonals) : less_equal(diagonals, edge),
                x, x.like(0)));
}

void one_hot(Context& op) {
  const Value indices = cast(op.stored_input(0), DType::i64);
  const Value depth = reshaped(cast(op.stored_input(1), DType::i64), Integers{});
  const Value values = op.input(2);
  const Value wrapped = where(less(indices, indices.like(0)), indices + depth, indices);
  op.give(emit_as(
      values.dtype(), OneHot{narrow(op.integer("axis", -1))},
      {wrapped, depth, gathered(values, values.index(1)), gathered(values, values.index(0))}));
}

constexpr Translator kMaking[] = {
    {"Constant", make_constant}, {"ConstantOfShape", constant_of_shape},
    {"EyeLike", eye_like},       {"OneHot", one_hot},
    {"Range", make_range},       {"Shape", list_shape},
    {"Size", count_elements},    {"Trilu", triangle},
};

}  // namespace

Translators making_translators() { return kMaking; }

}  // namespace plait::onnx
