// One operation on the way back: its operands, and the gradients of the loss by its results.
#pragma once

#include "train/exact.h"

namespace plait::train {

class Backward : public Node {
 public:
  // `dys` has one for each output, which is left out if the loss does not depend on that. Refuses
  // results that are not float32 or narrower. The operation outlives it.
  Backward(GraphBuilder& builder, const Operation& operation, Values dys);

  // As the operation reads it, and maybe left out.
  Value operand(size_t i) const { return {builder_, input_id(i)}; }
  Values operands() const { return values_of(builder_, operation_.inputs); }
  // The same as float32, however it is stored.
  Value x(size_t i = 0) const;
  // The result and its gradient, both from before the operation's activation.
  Value y() const;
  Value dy(size_t i = 0) const;

  const Operation& operation() const { return operation_; }

 private:
  GraphBuilder& builder_;
  const Operation& operation_;
  Values dys_;
};

}  // namespace plait::train
