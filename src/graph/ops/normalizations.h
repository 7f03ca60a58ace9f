// Operations that scale or shift each element by a measure of its row, the last axis.
// Quantized, they work on real values and round once.
#pragma once

#include "graph/ops/reductions.h"

namespace plait {

struct Normalize {
  static constexpr const char* kName = "NORMALIZE";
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

using NormalizationOps = OpList<Normalize, LocalResponse>;

}  // namespace plait
