#include "train/gradients/backward.h"

namespace plait::train {

Backward::Backward(GraphBuilder& builder, const Operation& operation, Values dys)
    : Node(builder.graph().node(operation)),
      builder_(builder),
      operation_(operation),
      dys_(std::move(dys)) {
  for (size_t i = 0; i < dys_.size(); ++i) {
    expect_supported(!dys_[i] || widened(output(i).dtype) == DType::f32,
                     "it gives {}, and gradients go through floats of 32 bits or fewer",
                     encoding_name(output(i)));
  }
  if (const Activation range = operation.applied_activation(); !range.is_identity()) {
    dys_[0] = emit(ClampGradient{range}, {dequantized({builder, output_id()}), dys_[0]});
  }
}

Value Backward::x(size_t i) const {
  return input(i).blocks ? emit_as(DType::f32, Decode{}, {operand(i)}) : dequantized(operand(i));
}

Value Backward::y() const {
  if (operation_.applied_activation().is_identity()) return dequantized({builder_, output_id()});
  Operation unclamped = operation_;
  *unclamped.activation() = {};
  return dequantized(repeated(unclamped, builder_.graph(), operands())[0]);
}

Value Backward::dy(size_t i) const {
  return dys_[i] ? dys_[i] : full(operand(0), output(i).shape, 0);
}

}  // namespace plait::train
