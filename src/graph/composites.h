// Operators that several formats have, each spelt once in the graph's operations.
//
// None needs to know a rank or a shape. Where one matters it is worked out by shape arithmetic,
// which each Plan folds away.
#pragma once

#include "graph/builder.h"

namespace plait::composite {

// Stacks the inputs along a new axis.
void pack(GraphBuilder& builder, std::vector<TensorId> inputs, int32_t axis, TensorId output);
// The output is an integer scalar.
void rank_of(GraphBuilder& builder, TensorId x, TensorId output);
void logical_not(GraphBuilder& builder, TensorId x, TensorId output);
// The inputs are those of the operation. Its values may differ from the output in scale and zero
// point.
void select(GraphBuilder& builder, Select op, std::vector<TensorId> inputs, TensorId output);
void pad(GraphBuilder& builder, std::vector<TensorId> inputs, TensorId output);

// x over the root of: its mean square along `axes`, plus epsilon. Then times gamma. All float32.
TensorId rms_normalized(GraphBuilder& builder, TensorId x, TensorId axes, TensorId gamma,
                        float epsilon);
// The same for x less its mean.
TensorId standardized(GraphBuilder& builder, TensorId x, TensorId axes, TensorId gamma,
                      float epsilon);

// An int32 vector.
TensorId shape_of(GraphBuilder& builder, TensorId x);
// The permutation that reverses all axes of x.
TensorId reversed_axes(GraphBuilder& builder, TensorId x);
// The height and width of an NHWC image, each times its factor and rounded down.
TensorId scaled_size(GraphBuilder& builder, TensorId image, float height, float width);

TensorId to_nhwc(GraphBuilder& builder, TensorId nchw);
void to_nchw(GraphBuilder& builder, TensorId nhwc, TensorId output);

// Applies along `axis` an operation that works along the last axis and keeps the shape.
void along_axis(GraphBuilder& builder, const Attributes& op, TensorId x, int32_t axis,
                TensorId output);
// Deals the elements along `axis`, seen as `groups` runs, one from each run in turn.
void shuffle(GraphBuilder& builder, TensorId x, int32_t groups, int32_t axis, TensorId output);

}  // namespace plait::composite
