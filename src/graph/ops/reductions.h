// Operations that combine the elements along some axes.
#pragma once

#include <array>

#include "graph/ops/elementwise.h"

namespace plait {

// Inputs: x, and the axes, which may repeat. Plain integers wrap around, and their mean truncates.
// `max` and `min` keep a NaN; on booleans they are any and all.
struct Reduce {
  static constexpr const char* kName = "REDUCE";
  static constexpr uint32_t kShapeOperands = operand_set(1);
  enum class Kind : uint8_t { mean, sum, max, min, product };

  Kind kind = Kind::mean;
  bool keep_dims = false;

  bool adds() const { return kind == Kind::mean || kind == Kind::sum; }

  void validate(const Node& node) const {
    node.expect_operands(2);
    const bool picks = kind == Kind::max || kind == Kind::min;
    expect_numeric(node.input(0), kAnyReal | kInteger | (picks ? unsigned{kBool} : 0));
    expect_numeric(node.input(1), kIndex);
    expect_same_type(node.input(0), node.output());
  }

  // Bit i is set if axis i is reduced.
  static uint32_t axes(const Node& node) {
    if (node.input(0).rank() == 0) return 0;  // a scalar is its own result, along any axis
    uint32_t set = 0;
    for (int64_t i = 0; i < node.input(1).elements(); ++i) {
      set |= 1U << resolve_axis(node.integer(1, i), node.input(0).rank());
    }
    return set;
  }

  // The input's shape with 1 for each axis outside `set`.
  static Shape along(const Node& node, uint32_t set) {
    Shape shape = node.input(0).shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if ((set >> axis & 1) == 0) shape[axis] = 1;
    }
    return shape;
  }

  // How many elements make one result.
  static int64_t terms(const Node& node) { return product(along(node, axes(node))); }

  Shape infer(const Node& node) const {
    expect_supported(
        !adds() || !is_numeric(node.input(0), kQuantized8) || terms(node) <= kMaxQuantizedTerms,
        "sums {} quantized values; at most {} fit", terms(node), kMaxQuantizedTerms);
    const uint32_t reduced = axes(node);
    if (keep_dims) return along(node, ~reduced);
    Shape shape;
    for (size_t axis = 0; axis < node.input(0).rank(); ++axis) {
      if ((reduced >> axis & 1) == 0) shape.push_back(node.input(0).shape[axis]);
    }
    return shape;
  }

  // What the sum or the extreme is multiplied by, in either encoding.
  float factor(const Node& node) const {
    const double share = kind == Kind::mean ? 1 / static_cast<double>(terms(node)) : 1.0;
    const Tensor& x = node.input(0);
    return x.is_quantized() ? multiplier(x.scale() * share, node.output())
                            : static_cast<float>(share);
  }
};

// The index of the first largest or smallest element, or of the first NaN. Inputs: x, and the axis.
struct ArgReduce {
  static constexpr const char* kName = "ARG_REDUCE";
  static constexpr int kRankChange = -1;
  static constexpr uint32_t kShapeOperands = operand_set(1);
  enum class Kind : uint8_t { max, min };

  Kind kind = Kind::max;

  static void validate(const Node& node) {
    node.expect_operands(2);
    expect_supported(!node.input(0).quantization.per_channel(), "is quantized per channel");
    expect_numeric(node.input(1), kIndex);
    expect_numeric(node.output(), kIndex);
  }

  static size_t axis(const Node& node) {
    return resolve_axis(node.integer(1), node.input().rank());
  }

  static Shape infer(const Node& node) {
    node.expect_elements(1, 1);
    const Shape& x = node.input(0).shape;
    expect(x[axis(node)] > 0, "axis {} of {} is empty", axis(node), x);
    Shape shape;
    for (size_t i = 0; i < x.size(); ++i) {
      if (i != axis(node)) shape.push_back(x[i]);
    }
    return shape;
  }
};

// Running sums. Inputs: x, and the axis.
struct CumulativeSum {
  static constexpr const char* kName = "CUMULATIVE_SUM";
  static constexpr int kRankChange = 0;
  static constexpr uint32_t kShapeOperands = operand_set(1);

  bool exclusive = false;  // an element's sum stops short of it
  bool reverse = false;

  static void validate(const Node& node) {
    node.expect_operands(2);
    expect_numeric(node.input(0), kAnyReal | kInteger);
    expect_numeric(node.input(1), kIndex);
    expect_same_type(node.input(0), node.output());
  }

  static Shape infer(const Node& node) {
    node.expect_elements(1, 1);
    ArgReduce::axis(node);  // throws if there is none
    return node.input().shape;
  }
};

// The determinant of each matrix in the last two axes. That of an empty matrix is 1.
struct Determinant {
  static constexpr const char* kName = "DETERMINANT";
  static constexpr int kRankChange = -2;

  static void validate(const Node& node) {
    node.expect_operands(1);
    expect_numeric(node.input(), kFloat32 | kFloat64);
    expect_same_type(node.input(), node.output());
  }

  static Shape infer(const Node& node) {
    const Shape& x = node.input().shape;
    expect(x.size() >= 2 && x[x.size() - 2] == x.back(),
           "the input is {}; expected square matrices", node.input());
    return {x.begin(), x.end() - 2};
  }
};

// exp(beta * x), normalized along the last axis.
//
// Quantized, each element's weight is `table[largest - x]`, an integer, so their sum is exact in
// any order. The steps to round are `weight * reciprocal(sum)`. With 16 bits on either side,
// the weights are WideWeights.
struct Softmax {
  static constexpr const char* kName = "SOFTMAX";
  static constexpr int kRankChange = 0;

  float beta = 1;

  void validate(const Node& node) const {
    node.expect_operands(1);
    expect_numeric(node.input(), kFloat32 | kAnyQuantized);
    if (node.input().is_quantized()) {
      expect_numeric(node.output(), kAnyQuantized);
    } else {
      expect_same_type(node.input(), node.output());
    }
    expect_supported(beta >= 0 && std::isfinite(beta), "beta is {}; expected 0 or more", beta);
  }

  static Shape infer(const Node& node) {
    expect(node.input().rank() > 0, "the input is a scalar");
    return node.input().shape;
  }

  std::array<int32_t, 256> table(const Node& node) const {
    const double step = double{beta} * node.input().scale();
    std::array<int32_t, 256> weights{};
    for (int distance = 0; distance < 256; ++distance) {
      weights[distance] = static_cast<int32_t>(std::lround(0x1p24 * std::exp(-step * distance)));
    }
    return weights;
  }

  static bool is_wide(const Node& node) {
    return node.input().dtype == DType::i16 || node.output().dtype == DType::i16;
  }

  // A factor for each byte of the distance, since a table of all distances would fill the cache.
  class WideWeights {
   public:
    WideWeights(const Softmax& softmax, const Node& node) {
      const double step = double{softmax.beta} * node.input().scale();
      for (int byte = 0; byte < 256; ++byte) {
        high_[byte] = static_cast<float>(0x1p30 * std::exp(-step * 256 * byte));
        low_[byte] = static_cast<float>(std::exp(-step * byte));
      }
    }

    int64_t operator()(int32_t distance) const {
      return static_cast<int64_t>(high_[distance >> 8] * low_[distance & 0xff]);
    }

   private:
    std::array<float, 256> high_{};
    std::array<float, 256> low_{};
  };

  // The division is on integers because OpenCL does not promise a correctly rounded float one.
  static float reciprocal_unit(const Node& node) { return multiplier(0x1p-62, node.output()); }
  static float reciprocal(int64_t sum, float unit) {
    const int64_t quotient = (int64_t{1} << 62) / sum;
    return static_cast<float>(quotient) * unit;
  }
};

using ReductionOps = OpList<Reduce, ArgReduce, CumulativeSum, Determinant, Softmax>;

}  // namespace plait
