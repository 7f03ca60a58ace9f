// Operations as formulas over simpler ones, for a format that lacks them or a gradient through
// them.
#pragma once

#include "graph/value.h"

namespace plait {

// The operands are float32 and have exact shapes, as in a TrackingBuilder over a fixed graph. Each
// result is what the operation gives, within rounding. One thing differs: a value outside a query's
// window, but below the key count, meets a weight of zero, so it must be finite.
Value spelt_out(const Attention& op, const Values& inputs);
Value spelt_out(const Rotary& op, const Values& inputs);

}  // namespace plait
