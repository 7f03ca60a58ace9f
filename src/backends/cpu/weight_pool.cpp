#include "backends/cpu/weight_pool.h"

#include "base/arithmetic.h"

namespace plait::cpu {

SharedBytes WeightPool::add(size_t bytes, FunctionRef<void(std::byte*)> fill) {
  if (bytes > estimate_ - used_) {
    AlignedBytes own(bytes);
    fill(own.data());
    return own;
  }
  if (!block_) block_ = std::make_shared<AlignedBytes>(estimate_);
  std::byte* const start = block_->data() + used_;
  used_ = std::min(estimate_, used_ + round_up(bytes, kAlignment));
  fill(start);
  return {block_, {start, bytes}};
}

}  // namespace plait::cpu
