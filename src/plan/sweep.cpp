#include "plan/sweep.h"

#include <set>

#include "base/arithmetic.h"

namespace plait {
namespace {

using SortedPairs = std::set<std::pair<size_t, size_t>>;

// The free parts of an arena that has no end. Neighbours are always joined.
class Gaps {
 public:
  Gaps() { add(0, SIZE_MAX); }

  size_t take(size_t size) {
    const auto tightest = by_size_.lower_bound({size, 0});
    if (tightest == by_size_.end()) fail(ErrorCode::invalid_model, "the arena's size overflows");
    const auto [room, start] = *tightest;
    remove(start, room);
    if (room > size) add(start + size, room - size);
    return start;
  }

  void give_back(size_t start, size_t size) {
    auto next = by_start_.lower_bound({start, 0});
    if (next != by_start_.end() && next->first == start + size) {
      const auto [after, room] = *next++;
      remove(after, room);
      size += room;
    }
    if (next != by_start_.begin()) {
      if (const auto [before, room] = *--next; before + room == start) {
        remove(before, room);
        return add(before, room + size);
      }
    }
    add(start, size);
  }

 private:
  void add(size_t start, size_t size) {
    by_start_.insert({start, size});
    by_size_.insert({size, start});
  }

  void remove(size_t start, size_t size) {
    by_start_.erase({start, size});
    by_size_.erase({size, start});
  }

  SortedPairs by_start_;
  SortedPairs by_size_;
};

}  // namespace

ArenaLayout lay_out_by_sweep(const std::vector<TimedBlock>& blocks, size_t alignment) {
  const auto room_for = [&](size_t i) {
    return round_up(std::max<size_t>(blocks[i].size, 1), alignment);
  };
  ArenaLayout layout;
  Gaps gaps;
  SortedPairs alive;  // each block's last time, and its index
  for (size_t i = 0; i < blocks.size(); ++i) {
    for (; !alive.empty() && alive.begin()->first < blocks[i].first; alive.erase(alive.begin())) {
      const size_t ended = alive.begin()->second;
      gaps.give_back(layout.offsets[ended], room_for(ended));
    }
    layout.offsets.push_back(gaps.take(room_for(i)));
    layout.size = std::max(layout.size, layout.offsets[i] + blocks[i].size);
    alive.insert({blocks[i].last, i});
  }
  return layout;
}

}  // namespace plait
