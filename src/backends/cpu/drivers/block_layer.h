// Products that keep their weights packed and read one input, as one step. The input is prepared
// once, and the threads meet once.
#pragma once

#include "backends/cpu/drivers/block_product.h"

namespace plait::cpu {

struct BlockLayer {
  static constexpr size_t kMostProducts = 3;  // for queries, keys and values

  const Job* norm = nullptr;  // which makes the input, for these products alone
  InlineVector<const Job*, kMostProducts> products;
  const Job* gating = nullptr;  // which multiplies the results of two, as in a gated feed-forward

  // The products first.
  std::vector<const Job*> jobs() const;
  std::vector<OperationId> operations() const;
};

std::unique_ptr<Step> drive(const BlockLayer& layer);

}  // namespace plait::cpu
