// Winograd's F(2x2,3x3) for int8, where the product kernel multiplies 16-bit values anyway.
//
// With the filter's transform doubled along each axis, every number in it is an integer: a square
// of 4x4 inputs becomes 16 points that fit 16 bits, and the result is four times the direct sum.
// So it is exact, with 16 products for every 36, and 16 weights for every 9.
#pragma once

#include "backends/cpu/job.h"

namespace plait::cpu {

// For a Conv. Null unless it fits and gains.
std::unique_ptr<Step> integer_winograd_product(const Job& job);

}  // namespace plait::cpu
