// Memory for one partition's packed weights, which lie side by side in the order of their use.
//
// A run streams through all of them. Side by side they can share huge pages, which spares most page
// faults at start-up and most page walks afterwards, and a kernel that prefetches past its own
// weights fetches those of the next step.
#pragma once

#include "base/function_ref.h"
#include "base/huge_pages.h"

namespace plait::cpu {

class WeightPool {
 public:
  // The estimate of all that will be added only sizes the blocks.
  explicit WeightPool(size_t estimate) : estimate_(estimate) {}

  SharedBytes add(size_t bytes, FunctionRef<void(std::byte*)> fill);

 private:
  size_t next_block_bytes() const;

  size_t estimate_;
  size_t added_ = 0;
  std::shared_ptr<PagedBytes> block_;  // made on first use: a later Plan finds its weights packed
  size_t used_ = 0;
};

}  // namespace plait::cpu
