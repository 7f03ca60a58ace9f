// Selection: which products that keep their weights packed run together, and with what.
#pragma once

#include <deque>
#include <map>

#include "backends/cpu/drivers/block_layer.h"

namespace plait::cpu {

// Each such product is in one layer. A layer runs in the place of its first product, where all that
// it reads is ready.
class BlockLayers {
 public:
  BlockLayers(std::span<const Job> jobs, const Uses& uses);

  const BlockLayer* containing(const Job& job) const;

 private:
  std::deque<BlockLayer> layers_;
  std::map<const Job*, const BlockLayer*> members_;
};

}  // namespace plait::cpu
