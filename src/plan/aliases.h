// Decides which tensors share storage, so that copies vanish and element-wise steps run in place.
//
//   - The input of a reshape, and a piece of a concatenation, is written where it would be copied.
//   - If the input of a reshape cannot move, the output becomes a view of it.
//   - An output takes over an input's storage if the step allows it and no one needs that again.
//
// The caller's inputs and the constants are never written.
#pragma once

#include "plan/plan.h"
#include "plan/step_order.h"

namespace plait {

// With no arena offsets yet.
IdVector<TensorId, Location> find_aliases(const Plan& plan, const StepOrder& order);

// Whether all that the step would copy is already in place.
bool is_redundant(const StepInfo& step, const IdVector<TensorId, Location>& locations);

}  // namespace plait
