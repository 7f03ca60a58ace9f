#include "backends/cpu/packing/weight_pool.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace plait::cpu {

// Past the estimate the blocks are small, since a huge page counts whole once it is touched.
size_t WeightPool::next_block_bytes() const {
  constexpr size_t kLargestBlock = 64 << 20;
  const size_t expected = estimate_ - std::min(estimate_, added_);
  return std::min(std::max(expected, estimate_ / 8), kLargestBlock);
}

SharedBytes WeightPool::add(size_t bytes, FunctionRef<void(std::byte*)> fill) {
  const size_t room = round_up(bytes, kAlignment);
  if (!block_ || room > block_->size() - used_) {
    block_ = std::make_shared<AlignedBytes>(std::max(room, next_block_bytes()));
    used_ = 0;
  }
  std::byte* const start = block_->data() + used_;
  used_ += room;
  added_ += room;
  fill(start);
  return {block_, {start, bytes}};
}

}  // namespace plait::cpu
