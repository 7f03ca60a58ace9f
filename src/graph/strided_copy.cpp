#include "graph/strided_copy.h"

namespace plait {

StridedCopy StridedCopy::filling(const Node& node, size_t input) {
  StridedCopy copy{.input = input};
  copy.add_axis(node.output().elements(), 0, 1);
  return copy;
}

StridedCopy StridedCopy::whole(const Node& node) {
  StridedCopy copy;
  copy.add_axis(node.input().elements(), 1, 1);
  return copy;
}

void StridedCopy::add_axis(int64_t length, int64_t from_stride, int64_t to_stride) {
  if (length == 1) return;
  if (!axes.empty() && axes.back().from == length * from_stride &&
      axes.back().to == length * to_stride) {
    length *= axes.back().length;
    axes.pop_back();
  }
  axes.push_back({length, from_stride, to_stride});
}

void StridedCopy::add_axes(const Shape& shape, const Coordinates& from_strides,
                           const Coordinates& to_strides) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    add_axis(shape[axis], from_strides[axis], to_strides[axis]);
  }
}

int64_t StridedCopy::elements() const {
  int64_t count = 1;
  for (const CopyAxis& axis : axes) count *= axis.length;
  return count;
}

bool StridedCopy::is_contiguous() const {
  return axes.empty() || (axes.size() == 1 && axes[0].from == 1 && axes[0].to == 1);
}

void expect_moved(const Node& node, size_t i) {
  for (size_t output = 0; output < node.output_count(); ++output) {
    expect(widened(node.input(i).dtype) == widened(node.output(output).dtype), "turns {} into {}",
           node.input(i).dtype, node.output(output).dtype);
  }
}

}  // namespace plait
