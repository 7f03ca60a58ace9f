// Operations that put values in order.
#pragma once

#include "graph/node.h"

namespace plait {

// For each row of a matrix, in int64: how many distinct rows come before it in lexicographic order.
// NaN is one value, and the largest.
struct RankRows {
  static constexpr const char* kName = "RANK_ROWS";
  static constexpr int kRankChange = -1;

  static void validate(const Node& node) {
    node.expect_operands(1);
    expect_numeric(node.input(), kFloat32 | kFloat64 | kInteger | kBool);
    expect(node.output().dtype == DType::i64, "gives {}; expected int64", node.output().dtype);
  }

  static Shape infer(const Node& node) {
    node.expect_rank(0, 2);
    return {node.input().shape[0]};
  }
};

using OrderingOps = OpList<RankRows>;

}  // namespace plait
