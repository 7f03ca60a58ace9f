#include "backends/cpu/packing/weight_pool.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/arithmetic.h"

namespace plait::cpu {
namespace {

// One item's hold on its block. A later Plan may share the item's neighbours and so keep the block,
// whereas the memory limit takes the item to be gone. So its pages go back to the system.
struct PoolItem {
  std::shared_ptr<PagedBytes> block;
  std::span<std::byte> bytes;

  PoolItem(std::shared_ptr<PagedBytes> whole, std::span<std::byte> part)
      : block(std::move(whole)), bytes(part) {}
  PoolItem(const PoolItem&) = delete;
  PoolItem& operator=(const PoolItem&) = delete;

  ~PoolItem() {
    const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    void* start = bytes.data();
    size_t size = bytes.size();
    if (block.use_count() == 1 || std::align(page, page, start, size) == nullptr) return;
    madvise(start, size / page * page, MADV_DONTNEED);
  }
};

}  // namespace

// Past the estimate the blocks are small, since a huge page counts whole once it is touched.
size_t WeightPool::next_block_bytes() const {
  constexpr size_t kLargestBlock = 64 << 20;
  const size_t expected = estimate_ - std::min(estimate_, added_);
  return std::min(std::max(expected, estimate_ / 8), kLargestBlock);
}

SharedBytes WeightPool::add(size_t bytes, FunctionRef<void(std::byte*)> fill) {
  const size_t room = round_up(bytes, kAlignment);
  if (!block_ || room > block_->size() - used_) {
    block_ = std::make_shared<PagedBytes>(std::max(room, next_block_bytes()));
    used_ = 0;
  }
  std::byte* const start = block_->data() + used_;
  used_ += room;
  added_ += room;
  if (start >= block_->tail().data()) populate({start, bytes});
  // What packing leaves unwritten would otherwise take the heap's old contents into the disk cache.
  std::memset(start, 0, bytes);
  fill(start);
  const auto item = std::make_shared<PoolItem>(block_, std::span(start, bytes));
  return {item, item->bytes};
}

}  // namespace plait::cpu
