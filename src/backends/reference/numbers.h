// Elements as numbers, whatever their type: reals in double precision, and plain integers.
#pragma once

#include "backends/reference/call.h"
#include "graph/ops/elementwise.h"

namespace plait::reference {

// Reads a float, or dequantizes.
class RealReader {
 public:
  explicit RealReader(const Call& call, size_t i = 0)
      : poll_(call.poll),
        tensor_(call.input(i)),
        data_(call.in(i)),
        unit_(tensor_.is_quantized() ? tensor_.scale() : 1) {}

  double operator()(int64_t index) const {
    poll_();
    return (element_as<double>(tensor_.dtype, data_, index) - tensor_.zero_point()) * unit_;
  }

 private:
  const Poll& poll_;
  const Tensor& tensor_;
  const std::byte* data_;
  double unit_;
};

// Clamps, and stores a float or quantizes.
class RealWriter {
 public:
  explicit RealWriter(const Call& call, Activation activation = {})
      : call_(call), activation_(activation), write_(call, activation) {}

  void operator()(int64_t index, double value) const {
    const Tensor& y = call_.output();
    if (y.dtype == DType::f64) {
      call_.out<double>()[index] = std::clamp<double>(value, activation_.min, activation_.max);
    } else {
      write_(index, y.is_quantized() ? multiplier(value, y) : static_cast<float>(value));
    }
  }

 private:
  const Call& call_;
  Activation activation_;
  Writer write_;
};

// A boolean reads as 0 or 1, and the upper half of uint64 as negative numbers.
inline int64_t read_integer(const Call& call, size_t input, int64_t index) {
  call.poll();
  return element_as<int64_t>(call.input(input).dtype, call.in(input), index);
}

// Wraps into the output's type, and then clamps.
inline void write_integer(const Call& call, int64_t index, int64_t value, Activation clamp = {}) {
  call.poll();
  with_type(call.output().dtype, [&]<class T>() {
    T& element = call.out<T>()[index];
    element = static_cast<T>(value);
    if constexpr (std::is_integral_v<T>) {
      element = std::clamp(element, saturated<T>(clamp.min), saturated<T>(clamp.max));
    }
  });
}

// For two integers of that type, as `read_integer` gives them.
inline int64_t combine_integers(const Binary& op, DType dtype, int64_t a, int64_t b) {
  if (dtype == DType::u64) return static_cast<int64_t>(op.on_uint64(a, b));
  return op.on_integers(a, b, static_cast<int>(8 * size_of(dtype)));
}

// For two inputs that broadcast, calls `visit(output index, index into a, index into b)`.
template <class Visit>
void for_each_pair(const Call& call, const Visit& visit) {
  const Shape& shape = call.output().shape;
  const Coordinates a = broadcast_strides(call.input(0).shape, shape);
  const Coordinates b = broadcast_strides(call.input(1).shape, shape);
  for_each_position(shape, [&](int64_t index, const Coordinates& position) {
    visit(index, offset_of(position, a), offset_of(position, b));
  });
}

}  // namespace plait::reference
