// Shapes of dense, row-major tensors, and arithmetic on them. Nothing here allocates.
#pragma once

#include <cstdint>

#include "base/inline_vector.h"

namespace plait {

inline constexpr size_t kMaxRank = 8;
// Kernels rely on this: any index into a tensor fits in 32 bits.
inline constexpr int64_t kMaxElements = INT32_MAX;

using Shape = InlineVector<int64_t, kMaxRank>;
// One number for each axis: a position, or strides in elements.
using Coordinates = Shape;

// Throws unless every dimension is at least zero and their product is within kMaxElements.
void check_shape(const Shape& shape);

// The product of the dimensions from `first` up to, but without, `last`.
int64_t product(const Shape& shape, size_t first = 0, size_t last = kMaxRank);

// Negative axes count from the end. Throws if there is no such axis.
size_t resolve_axis(int64_t axis, size_t rank);

// A tensor seen as three dimensions around one of its axes.
struct AxisSplit {
  int64_t outer;
  int64_t length;
  int64_t inner;
};
AxisSplit split_at(const Shape& shape, size_t axis);

// NumPy's rule. Throws if the shapes do not match.
Shape broadcast(const Shape& a, const Shape& b);

Coordinates strides_of(const Shape& shape);
// Strides that read a tensor of shape `from` as though it had been broadcast to `to`.
Coordinates broadcast_strides(const Shape& from, const Shape& to);

inline int64_t offset_of(const Coordinates& position, const Coordinates& strides) {
  int64_t offset = 0;
  for (size_t axis = 0; axis < position.size(); ++axis) offset += position[axis] * strides[axis];
  return offset;
}

// The position of the element with the given row-major index.
Coordinates position_of(int64_t index, const Shape& shape);

// Moves to the next element in row-major order.
inline void advance(Coordinates& position, const Shape& shape) {
  for (size_t axis = shape.size(); axis-- > 0 && ++position[axis] == shape[axis];) {
    position[axis] = 0;
  }
}

// Calls `visit(index, position)` for each element, in that order.
template <class Visit>
void for_each_position(const Shape& shape, const Visit& visit) {
  Coordinates position = Coordinates::filled(shape.size(), 0);
  const int64_t count = product(shape);
  for (int64_t index = 0; index < count; ++index, advance(position, shape)) visit(index, position);
}

}  // namespace plait
