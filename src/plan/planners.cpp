#include "plan/planners.h"

#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"

namespace plait {
namespace {

using Order = std::vector<uint32_t>;
constexpr size_t kUnplaced = SIZE_MAX;

ArenaLayout one_after_another(const std::vector<Block>& blocks, size_t alignment) {
  ArenaLayout layout;
  for (const Block& block : blocks) {
    layout.offsets.push_back(round_up(layout.size, alignment));
    layout.size = checked_add(layout.offsets.back(), block.size);
  }
  return layout;
}

// Gives each block in turn the lowest offset that clears the conflicting blocks placed before it.
ArenaLayout fit_in_order(const std::vector<Block>& blocks, const Order& order, size_t alignment) {
  ArenaLayout layout{std::vector(blocks.size(), kUnplaced)};
  std::vector<std::pair<size_t, size_t>> taken;
  for (const uint32_t index : order) {
    taken.clear();
    for (const uint32_t other : blocks[index].conflicts) {
      const size_t start = layout.offsets[other];
      if (start != kUnplaced) taken.emplace_back(start, start + blocks[other].size);
    }
    std::ranges::sort(taken);
    size_t offset = 0;
    for (const auto& [start, end] : taken) {
      if (offset + blocks[index].size <= start) break;
      offset = std::max(offset, round_up(end, alignment));
    }
    layout.offsets[index] = offset;
    layout.size = std::max(layout.size, checked_add(offset, blocks[index].size));
  }
  return layout;
}

// Placing by size can strand a long-lived block above a gap. So the block that reaches highest is
// given first pick, a few times over, and the best layout seen is kept.
ArenaLayout refined(const std::vector<Block>& blocks, Order order, size_t alignment) {
  constexpr int kAttempts = 12;
  ArenaLayout latest = fit_in_order(blocks, order, alignment);
  ArenaLayout best = latest;
  for (int attempt = 0; attempt < kAttempts && !order.empty(); ++attempt) {
    const auto highest = std::ranges::find_if(order, [&](uint32_t index) {
      return latest.offsets[index] + blocks[index].size == latest.size;
    });
    std::rotate(order.begin(), highest, highest + 1);
    latest = fit_in_order(blocks, order, alignment);
    if (latest.size < best.size) best = latest;
  }
  return best;
}

}  // namespace

ArenaLayout lay_out(const std::vector<Block>& blocks, Planner planner, size_t alignment) {
  if (planner == Planner::bump) return one_after_another(blocks, alignment);
  Order order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  if (planner == Planner::first_fit) return fit_in_order(blocks, order, alignment);
  std::ranges::stable_sort(order, std::greater{}, [&](uint32_t i) { return blocks[i].size; });
  return refined(blocks, std::move(order), alignment);
}

}  // namespace plait
