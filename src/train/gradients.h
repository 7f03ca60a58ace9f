// Reverse-mode differentiation, as more operations in the same graph.
#pragma once

#include "graph/value.h"

namespace plait::train {

// The gradient of the scalar `loss` by each of `weights`, in float32. One is left out if the loss
// does not depend on it. All shapes are exact.
//
// Only what lies between a weight and the loss is gone back through, so nothing before the first
// weight is read again. Operations there that have no gradient are refused, all at once.
Values gradients(Value loss, const Values& weights);

}  // namespace plait::train
