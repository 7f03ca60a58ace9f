// Spells a formula as the graph's operations, for operators that have no operation of their own.
// All is computed in float32; operands of another real encoding are converted at the edges.
#pragma once

#include "import/tflite/context.h"

namespace plait::tflite {

class FloatMath {
 public:
  // The operator has one output, and at most this many inputs.
  FloatMath(Context& op, size_t inputs);

  GraphBuilder& builder() const { return builder_; }

  TensorId input(size_t i);
  TensorId integers(std::initializer_list<int32_t> values) { return builder_.integers(values); }

  TensorId apply(const Attributes& attributes, std::vector<TensorId> inputs);
  TensorId unary(Unary::Kind kind, TensorId x) { return apply(Unary{kind}, {x}); }
  TensorId multiply(TensorId a, TensorId b) {
    return apply(Binary{Binary::Kind::multiply}, {a, b});
  }
  TensorId reshaped(TensorId x, TensorId shape) { return apply(Reshape{}, {x, shape}); }
  // The operands are those of Cut.
  std::vector<TensorId> cut(Cut how, std::vector<TensorId> operands, size_t parts);

  // The formula's last operation, whose value goes to `result` in that tensor's encoding.
  void finish(const Attributes& attributes, std::vector<TensorId> inputs, TensorId result);

 private:
  TensorId new_value();

  Context& op_;
  GraphBuilder& builder_;
};

}  // namespace plait::tflite
