// Operations that compare elements and choose between them.
#pragma once

#include "graph/ops/elementwise.h"

namespace plait {

// The inputs broadcast. Quantized values are compared as float32: less the zero point, times the
// scale.
struct Compare {
  static constexpr const char* kName = "COMPARE";
  enum class Kind : uint8_t { equal, not_equal, less, less_equal };

  Kind kind = Kind::equal;

  static void validate(const Node& node) {
    node.expect_operands(2);
    expect_numeric(node.input(0), kAnyReal | kInteger | kBool);
    expect_same_type(node.input(0), node.input(1));
    expect_numeric(node.output(), kBool);
  }

  static Shape infer(const Node& node) { return Binary::infer(node); }
};

// Inputs: a condition, the value where it holds, and the value where it does not. All broadcast.
struct Select {
  static constexpr const char* kName = "SELECT";

  // A condition of one dimension runs along the values' first axis, not their last.
  bool picks_rows = false;

  static void validate(const Node& node) {
    node.expect_operands(3);
    expect_numeric(node.input(0), kBool);
    expect_supported(!node.output().quantization.per_channel(), "is quantized per channel");
    expect_same_encoding(node.input(1), node.output());
    expect_same_encoding(node.input(2), node.output());
  }

  // The shape that broadcasts.
  Shape condition_shape(const Node& node) const {
    Shape shape = node.input(0).shape;
    if (picks_rows && shape.size() == 1) {
      while (shape.size() < node.input(1).rank()) shape.push_back(1);
    }
    return shape;
  }

  Shape infer(const Node& node) const {
    return broadcast(condition_shape(node), broadcast(node.input(1).shape, node.input(2).shape));
  }
};

// How many of the boundaries each element reaches. Inputs: x, and the boundaries, in rising order.
struct Bucketize {
  static constexpr const char* kName = "BUCKETIZE";

  static void validate(const Node& node) {
    node.expect_operands(2);
    expect_numeric(node.input(0), kAnyFloat | kInteger);
    expect_numeric(node.input(1), kFloat32);
    expect(node.output().dtype == DType::i32, "gives {}; expected int32", node.output().dtype);
  }

  static Shape infer(const Node& node) { return node.input().shape; }
};

using LogicOps = OpList<Compare, Select, Bucketize>;

}  // namespace plait
