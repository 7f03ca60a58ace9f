// Operations that scale or shift each element by a measure of its row, the last axis.
// Quantized, they work on real values and round once.
#pragma once

#include "graph/ops/reductions.h"

namespace plait {

struct Normalize {
  static constexpr const char* kName = "NORMALIZE";
  static constexpr int kRankChange = 0;
  enum class Kind : uint8_t { l2, log_softmax };
  // A row of floats that is shorter than this is divided by this instead.
  static constexpr float kLeastNorm = 1e-6F;

  Kind kind = Kind::l2;

  static void validate(const Node& node) {
    node.expect_operands(1);
    expect_numeric(node.input(), kAnyReal);
    expect_same_type(node.input(), node.output());
  }

  static Shape infer(const Node& node) { return Softmax::infer(node); }
};

// x / (bias + alpha * s) ^ beta, where s sums the squares of the elements within `radius` of x.
struct LocalResponse {
  static constexpr const char* kName = "LOCAL_RESPONSE";
  static constexpr int kRankChange = 0;

  int32_t radius = 0;
  float bias = 1;
  float alpha = 1;
  float beta = 1;

  void validate(const Node& node) const {
    Normalize::validate(node);
    expect(radius >= 0, "has the radius {}", radius);
  }

  static Shape infer(const Node& node) { return Softmax::infer(node); }
};

// x less its mean, over the root of: its variance plus epsilon. Then times input 1 and plus input
// 2, each of which is optional and broadcasts against a row. A scalar x is a row of one element.
struct LayerNorm {
  static constexpr const char* kName = "LAYER_NORM";
  static constexpr int kRankChange = 0;

  float epsilon = 0;
  bool centres = true;  // otherwise the mean is taken to be zero, which gives RMS normalization

  static void validate(const Node& node) {
    node.expect_operands(1, 2);
    expect_numeric(node.input(), kAnyFloat);
    expect_same_type(node.input(), node.output());
    for (const size_t i : {1, 2}) {
      if (node.has_input(i)) expect_same_type(node.input(i), node.output());
    }
  }

  static Shape infer(const Node& node) {
    Shape shape = node.input().shape;
    for (const size_t i : {1, 2}) {
      if (node.has_input(i)) shape = broadcast(shape, {node.input(i).elements()});
    }
    return shape;
  }

  // Whether nothing broadcasts, which is all that the fast back ends take.
  static bool has_equal_rows(const Node& node) {
    const Shape& x = node.input().shape;
    const auto fits = [&](size_t i) {
      return !node.has_input(i) || node.input(i).elements() == x.back();
    };
    return !x.empty() && fits(1) && fits(2);
  }
};

using NormalizationOps = OpList<Normalize, LocalResponse, LayerNorm>;

}  // namespace plait
