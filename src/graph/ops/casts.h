// Changes of type that look at elements as they are stored, and pay no heed to a Quantization.
#pragma once

#include <cmath>
#include <limits>

#include "graph/node.h"
#include "graph/packed.h"

namespace plait {

// The nearest integer of type T in the direction of zero. NaN gives zero.
template <class T>
T saturated(double value) {
  using Limits = std::numeric_limits<T>;
  if (value >= static_cast<double>(Limits::max())) return Limits::max();
  if (value <= static_cast<double>(Limits::min())) return Limits::min();
  return std::isnan(value) ? T{0} : static_cast<T>(value);
}

// Between any two types. An integer wraps into a narrower one, a float is `saturated`, all but zero
// is true, and a complex number gives its real part.
struct Cast {
  static constexpr const char* kName = "CAST";
  static constexpr int kRankChange = 0;

  static void validate(const Node& node) { node.expect_operands(1); }
  static Shape infer(const Node& node) { return node.input().shape; }
};

// The same bytes as another type. The narrower of the two has one more axis, the last.
struct Bitcast {
  static constexpr const char* kName = "BITCAST";

  static void validate(const Node& node) { node.expect_operands(1); }

  static Shape infer(const Node& node) {
    const auto from = static_cast<int64_t>(size_of(node.input().dtype));
    const auto to = static_cast<int64_t>(size_of(node.output().dtype));
    const Shape& x = node.input().shape;
    if (from >= to) {
      Shape shape = x;
      if (from > to) shape.push_back(from / to);
      return shape;
    }
    expect(!x.empty() && x.back() == to / from, "the input is {}; expected a last dimension of {}",
           node.input(), to / from);
    Shape shape;
    for (size_t axis = 0; axis + 1 < x.size(); ++axis) shape.push_back(x[axis]);
    return shape;
  }
};

// A packed constant in a form that any operation can read: float32 if it has scales, and otherwise
// its codes as int8 or uint8. Constant folding does it once, unless all readers take it packed.
struct Decode {
  static constexpr const char* kName = "DECODE";
  static constexpr int kRankChange = 0;

  static DType result_type(const Tensor& packed) {
    return packed.blocks->has_scales() ? DType::f32 : code_type(packed);
  }

  static void validate(const Node& node) {
    node.expect_operands(1);
    expect(node.input().blocks && node.output().dtype == result_type(node.input()),
           "cannot decode {} as {}", node.input(), node.output().dtype);
  }
  static Shape infer(const Node& node) { return node.input().shape; }
};

using CastOps = OpList<Cast, Bitcast, Decode>;

}  // namespace plait
