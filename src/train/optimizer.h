// The optimizers, as formulas.
#pragma once

#include <array>

#include "graph/value.h"
#include "train/recipe.h"

namespace plait::train {

// The two numbers of an update that change from step to step: the rate, and Adam's epsilon. Both
// have Adam's correction of its moments' bias in them. Steps count from 1.
std::array<float, 2> pace_at(const Recipe& recipe, uint64_t step);

// `state` is a weight and then its moments, and so is the result.
Values updated(const Recipe& recipe, Value rate, Value epsilon, const Values& state,
               Value gradient);

}  // namespace plait::train
