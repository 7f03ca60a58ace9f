// Operators that several formats have, each spelt once as a formula.
//
// None needs to know a rank or a shape. Where one matters it is worked out by shape arithmetic,
// which each Plan folds away. Those named `add_` write an output that the file declares, in its
// encoding.
#pragma once

#include "graph/value.h"

namespace plait {

// Stacks the inputs along a new axis.
void add_pack(Values inputs, int32_t axis, Value output);
// The output is an integer scalar.
void add_rank(Value x, Value output);
void add_logical_not(Value x, Value output);
// The inputs are those of the operation. Its values may differ from the output in scale and zero
// point.
void add_select(Select op, Values inputs, Value output);
void add_pad(Values inputs, Value output);
// Applies along `axis` an operation that works along the last axis and keeps the shape.
void add_along_axis(const Attributes& op, Value x, int32_t axis, Value output);
// Deals the elements along `axis`, seen as `groups` runs, one from each run in turn.
void add_shuffle(Value x, int32_t groups, int32_t axis, Value output);

// x over the root of: its mean square along `axes`, plus epsilon. Then times gamma. All float32.
Value rms_normalized(Value x, const Integers& axes, Value gamma, float epsilon);
// The same for x less its mean.
Value standardized(Value x, const Integers& axes, Value gamma, float epsilon);

// The permutation that reverses all axes of x.
Value reversed_axes(Value x);
// The height and width of an NHWC image, each times its factor and rounded down.
Value scaled_size(Value image, float height, float width);

}  // namespace plait
