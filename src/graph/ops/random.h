// The source of random numbers. Distributions are ordinary arithmetic on its words.
#pragma once

#include "graph/node.h"

namespace plait {

// A vector of random int64 words, by SplitMix64: word n is a hash of the state plus n + 1 strides.
// Inputs: how many, and optionally the state. Without one, each run takes a state from the system.
struct RandomWords {
  static constexpr const char* kName = "RANDOM_WORDS";
  enum Input : uint8_t { kCount, kState };
  static constexpr uint32_t kShapeOperands = operand_set(kCount);
  static constexpr uint64_t kStride = 0x9e3779b97f4a7c15;

  static void validate(const Node& node) {
    node.expect_operands(1, 1);
    expect_numeric(node.input(kCount), kIndex);
    if (node.has_input(kState)) expect_numeric(node.input(kState), kIndex);
    expect(node.output().dtype == DType::i64, "gives {}; expected int64", node.output().dtype);
  }

  static Shape infer(const Node& node) {
    node.expect_elements(kCount, 1);
    if (node.has_input(kState)) node.expect_elements(kState, 1);
    return {node.integer(kCount)};
  }
};

using RandomOps = OpList<RandomWords>;

}  // namespace plait
