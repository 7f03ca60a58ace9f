#include "graph/shape.h"

namespace plait {

void check_shape(const Shape& shape) {
  int64_t count = 1;  // leaves zeros out, so that no product of some dimensions overflows either
  for (const int64_t dim : shape) {
    if (dim < 0) fail(ErrorCode::invalid_model, "the shape {} has a negative dimension", shape);
    if (dim > kMaxElements || (count *= std::max<int64_t>(dim, 1)) > kMaxElements) {
      fail(ErrorCode::unsupported,
           "the shape {} has more than {} elements, which is the limit for a tensor", shape,
           kMaxElements);
    }
  }
}

int64_t product(const Shape& shape, size_t first, size_t last) {
  int64_t count = 1;
  for (size_t axis = first; axis < std::min(last, shape.size()); ++axis) count *= shape[axis];
  return count;
}

size_t resolve_axis(int64_t axis, size_t rank) {
  const auto axes = static_cast<int64_t>(rank);
  if (axis < -axes || axis >= axes) {
    fail(ErrorCode::invalid_model, "axis {} is out of range for {} dimensions", axis, rank);
  }
  return axis < 0 ? axis + axes : axis;
}

AxisSplit split_at(const Shape& shape, size_t axis) {
  return {product(shape, 0, axis), shape[axis], product(shape, axis + 1)};
}

Shape broadcast(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (size_t axis = 0; axis < shorter.size(); ++axis) {
    int64_t& dim = result[result.size() - shorter.size() + axis];
    if (dim == 1) {
      dim = shorter[axis];
    } else if (shorter[axis] != 1 && shorter[axis] != dim) {
      fail(ErrorCode::invalid_model, "the shapes {} and {} do not broadcast", a, b);
    }
  }
  return result;
}

Coordinates strides_of(const Shape& shape) {
  Coordinates strides;
  for (size_t axis = 0; axis < shape.size(); ++axis) strides.push_back(product(shape, axis + 1));
  return strides;
}

Coordinates broadcast_strides(const Shape& from, const Shape& to) {
  Coordinates strides = Coordinates::filled(to.size() - from.size(), 0);
  for (size_t axis = 0; axis < from.size(); ++axis) {
    strides.push_back(from[axis] == 1 ? 0 : product(from, axis + 1));
  }
  return strides;
}

Coordinates position_of(int64_t index, const Shape& shape) {
  Coordinates position = shape;
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    position[axis] = index % shape[axis];
  }
  return position;
}

}  // namespace plait
