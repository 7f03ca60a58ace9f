// What the gradient through each operation is. An operation that is not here is refused.
//
// `gradient` gives the one by input i, in that input's shape. It is asked only for an input that
// depends on a weight, and leaves its result out if that is zero everywhere. An operation may have
// a `spelt_out` formula instead, which is then gone back through.
#pragma once

#include "graph/spell_out.h"
#include "train/gradients/backward.h"

namespace plait::train {

// elementwise.cpp
Value gradient(const Unary& op, const Backward& back, size_t i);
Value gradient(const Binary& op, const Backward& back, size_t i);
Value gradient(const Select& op, const Backward& back, size_t i);
inline Value gradient(const Convert& /*op*/, const Backward& back, size_t /*i*/) {
  return back.dy();
}
inline Value gradient(const Cast& /*op*/, const Backward& back, size_t /*i*/) { return back.dy(); }

// products.cpp
Value gradient(const Conv& op, const Backward& back, size_t i);
Value gradient(const TransposeConv& op, const Backward& back, size_t i);
Value gradient(const FullyConnected& op, const Backward& back, size_t i);
Value gradient(const BatchMatMul& op, const Backward& back, size_t i);
// The gradient by a convolution's input. The filter is OHWI.
Value convolved_back(Value dy, Value filter, const ConvGeometry& conv);

// volumes.cpp
Value spelt_out(const Conv3D& op, const Values& inputs);
Value spelt_out(const TransposeConv3D& op, const Values& inputs);
Value gradient(const Pool3D& op, const Backward& back, size_t i);

// images.cpp
Value gradient(const Pool& op, const Backward& back, size_t i);
Value gradient(const Resize& op, const Backward& back, size_t i);
Value gradient(const ResizeNearest& op, const Backward& back, size_t i);
Value gradient(const Interpolate& op, const Backward& back, size_t i);

// reductions.cpp
Value gradient(const Reduce& op, const Backward& back, size_t i);
Value gradient(const CumulativeSum& op, const Backward& back, size_t i);
Value gradient(const Softmax& op, const Backward& back, size_t i);
Value gradient(const Normalize& op, const Backward& back, size_t i);
Value gradient(const LayerNorm& op, const Backward& back, size_t i);
Value spelt_out(const LocalResponse& op, const Values& inputs);

// movement.cpp
Value gradient(const Reshape& op, const Backward& back, size_t i);
Value gradient(const Transpose& op, const Backward& back, size_t i);
Value gradient(const Concat& op, const Backward& back, size_t i);
Value gradient(const Cut& op, const Backward& back, size_t i);
Value gradient(const Pad& op, const Backward& back, size_t i);
Value gradient(const BroadcastTo& op, const Backward& back, size_t i);
Value gradient(const Gather& op, const Backward& back, size_t i);
Value gradient(const ScatterInto& op, const Backward& back, size_t i);
// For any operation whose one result is elements of its inputs.
Value moved_back(const Backward& back, size_t i);
// The sum of dy at each position in a flat tensor of that shape. Positions count from 1, and what
// has the position 0 is dropped.
Value scattered(Value dy, Value positions, const Shape& shape);

template <class Op>
concept Moving = Copying<Op> || std::is_same_v<Op, GatherElements> ||
    std::is_same_v<Op, UpdateSlice> || std::is_same_v<Op, ReverseSequence>;

template <Moving Op>
Value gradient(const Op& /*op*/, const Backward& back, size_t i) {
  return moved_back(back, i);
}

}  // namespace plait::train
