// A tensor of a graph that is being built, and the formulas that importers and rewrites write with
// it.
//
// Each function adds operations and returns their result. Lists of axes and lengths are int64
// vectors. An operation goes into the innermost of its operands' graphs, which captures the others.
// What a Value knows of its shape is what its builder knows, and only `known_rank` and the formulas
// that move an axis insist on any.
#pragma once

#include "base/function_ref.h"
#include "graph/builder.h"

namespace plait {

using Integers = std::vector<int64_t>;

class Value {
 public:
  Value() = default;  // an operand that is left out
  // So is one whose id is kAbsent.
  Value(GraphBuilder& builder, TensorId id)
      : builder_(id != kAbsent ? &builder : nullptr), id_(id) {}

  explicit operator bool() const { return builder_ != nullptr; }
  TensorId id() const { return id_; }
  GraphBuilder& builder() const;
  // As a tensor of that graph, which is its own or one within it.
  Value within(GraphBuilder& inner) const;

  const Tensor& tensor() const { return builder().tensor(id_); }
  DType dtype() const { return tensor().dtype; }
  Rank rank() const { return builder().knowledge(id_).rank; }
  // Refuses the operator if the rank is unknown.
  size_t known_rank() const;
  // Null unless it is the same in every run.
  const Shape* shape() const {
    return builder().knowledge(id_).is_exact ? &tensor().shape : nullptr;
  }
  bool is_static() const { return builder().knowledge(id_).is_static; }
  // Whether it is left out, or known to have no element.
  bool is_empty() const { return !*this || (shape() != nullptr && product(*shape()) == 0); }

  // Its elements, if it is a constant list or a constant of one element.
  std::optional<Integers> integers() const;
  std::optional<double> number() const;

  // New constants in its graph: a scalar of the type that it is computed in, an int64 scalar, and
  // an int64 vector.
  Value like(double number) const;
  Value index(int64_t number) const;
  Value list(const Integers& numbers) const;

 private:
  GraphBuilder* builder_ = nullptr;
  TensorId id_ = kAbsent;
};

using Values = std::vector<Value>;

Values values_of(GraphBuilder& builder, std::span<const TensorId> ids);

// What `make` gives, which is called only the first time that x is looked up in `results`.
Value remembered(std::map<TensorId, TensorId>& results, Value x, FunctionRef<Value()> make);

// The elements are of that type.
template <class T>
Value constant(GraphBuilder& builder, DType dtype, const Shape& shape, const T* elements) {
  const SharedBytes bytes = SharedBytes::copy_of(elements, product(shape) * sizeof(T));
  return {builder, builder.graph().tensors.add({"constant", dtype, shape, {}, bytes})};
}

// One operation, with an output of each type. An output of input 0's type has its scale too.
Values emit_all(const Attributes& op, const Values& inputs, const std::vector<DType>& types);
Value emit_as(DType dtype, const Attributes& op, const Values& inputs);
// The output is as input 0.
Value emit(const Attributes& op, const Values& inputs);
// The output has the name and the encoding of `model`.
Value emit_like(const Tensor& model, const Attributes& op, const Values& inputs);
// The output is a tensor that is there already, as those that a model file declares are.
void emit_into(Value output, const Attributes& op, const Values& inputs);

Value unary(Unary::Kind kind, Value x);
Value binary(Binary::Kind kind, Value a, Value b);
Value clamped(Value x, Activation range);
Value maximum(Value a, Value b);
Value minimum(Value a, Value b);

Value operator-(Value x);
Value operator+(Value a, Value b);
Value operator-(Value a, Value b);
Value operator*(Value a, Value b);
Value operator/(Value a, Value b);
// These add nothing where the number changes nothing.
Value operator+(Value a, double b);
Value operator*(Value a, double b);
Value operator/(Value a, double b);

Value equal(Value a, Value b);
Value less(Value a, Value b);
Value less_equal(Value a, Value b);
Value logical_not(Value x);
Value where(Value condition, Value then, Value otherwise);

// For the steps of a formula, to which the 16-bit floats are all one with float32.
Value cast(Value x, DType dtype);
// The result has exactly that type, as a model's own cast must.
Value rounded_cast(Value x, DType dtype);
// The same real numbers in the encoding of `model`.
Value converted(Value x, const Tensor& model);
// The same as float32.
Value dequantized(Value x);
// A float as one of another width. Unlike `rounded_cast`, it need not round.
Value in_width(Value x, DType dtype);
// Integers as float64, for a formula that needs fractions. Its result is cast back.
Value as_reals(Value x);

Value shape_of(Value x);
// These two are vectors of one element.
Value rank_of(Value x);
Value length_of(Value x, int64_t axis);

Value reshaped(Value x, Value shape);
// A 0 keeps the length of that axis.
Value reshaped(Value x, const Integers& shape);
// As a vector.
Value flattened(Value x);
Value unsqueezed(Value x, const Integers& axes);
Value squeezed(Value x, const Integers& axes);
Value transposed(Value x, const Integers& permutation);
Value with_axis_moved(Value x, int64_t from, int64_t to);
Value reversed(Value x, int64_t axis);
Value joined(const Values& parts, int64_t axis = 0);
Values equal_parts(Value x, int64_t axis, size_t count);
Value sliced(Value x, int64_t axis, Value begin, Value end);
Value sliced(Value x, int64_t axis, int64_t begin, int64_t end = INT64_MAX);
Value gathered(Value x, Value indices, int64_t axis = 0);
Value filled(Value shape, Value scalar);
// 0, 1, 2 and so on, up to but without `count`.
Value counting(Value count);

Value reduced(Reduce::Kind kind, Value x, const Integers& axes, bool keep_dims = true);
// `work` keeps the rank, and is given x with that axis as its last.
Value along_last_axis(Value x, int64_t axis, FunctionRef<Value(Value)> work);
bool is_last_axis(Value x, int64_t axis);

// Throws if it does not fit.
int32_t narrow(int64_t number);

}  // namespace plait
