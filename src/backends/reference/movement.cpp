#include "backends/reference/families.h"

namespace plait::reference {
namespace {

// The core may have put a piece where it belongs already.
void copy_unless_in_place(std::byte* to, const std::byte* from, size_t size) {
  if (to != from) copy_bytes(to, from, size);
}

void compute(const Reshape& /*op*/, const Call& call) {
  copy_unless_in_place(call.out(), call.in(), call.output().bytes());
}

void compute(const Concat& op, const Call& call) {
  const Tensor& output = call.output();
  const size_t axis = resolve_axis(op.axis, output.rank());
  const AxisSplit joined = split_at(output.shape, axis);
  const size_t slice_bytes = joined.inner * size_of(output.dtype);
  std::byte* to = call.out();
  for (int64_t row = 0; row < joined.outer; ++row) {
    for (size_t i = 0; i < call.input_count(); ++i) {
      const size_t bytes = call.input(i).shape[axis] * slice_bytes;
      if (bytes == 0) continue;
      const size_t pitch = call.input_pitch(i) > 0 ? call.input_pitch(i) : bytes;
      copy_unless_in_place(to, call.in(i) + row * pitch, bytes);
      to += bytes;
    }
  }
}

void compute(const Pad& /*op*/, const Call& call) {
  const Tensor& output = call.output();
  const Coordinates strides = strides_of(output.shape);
  int64_t start = 0;
  for (int axis = 0; axis < output.rank(); ++axis) start += Pad::before(call, axis) * strides[axis];

  with_type(output.dtype, [&]<class T>() {
    const T value = call.has_input(2) ? *call.in<T>(2) : static_cast<T>(output.zero_point());
    std::fill_n(call.out<T>(), output.elements(), value);
    for_each_position(call.input().shape, [&](int64_t index, const Coordinates& position) {
      call.out<T>()[start + offset_of(position, strides)] = call.in<T>()[index];
    });
  });
}

void compute(const ShapeOf& /*op*/, const Call& call) {
  const Shape& shape = call.input().shape;
  if (call.output().dtype == DType::i64) {
    std::ranges::copy(shape, call.out<int64_t>());
  } else {
    std::ranges::copy(shape, call.out<int32_t>());
  }
}

}  // namespace

void evaluate(const OneOf<MovementOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
