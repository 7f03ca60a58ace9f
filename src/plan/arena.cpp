#include "plan/arena.h"

#include <map>

#include "plan/sweep.h"

namespace plait {
namespace {

constexpr size_t kNoBlock = SIZE_MAX;

struct Lifetime {
  size_t bytes;
  std::vector<size_t> uses;  // steps, ascending
};

// The one block that serves all of a back end's steps.
struct ThreadScratch {
  size_t block = kNoBlock;
  size_t pitch = 0;  // a step on one thread may use more, and sets none
  size_t threads = 1;
};

// Those of one memory space.
struct Lifetimes {
  std::vector<Lifetime> blocks;  // by first use
  IdVector<TensorId, size_t> block_of_root;
  std::vector<size_t> block_of_scratch;
  std::map<BackendId, ThreadScratch> thread_scratch;
};

// In an open Plan, any step may come to be shared among all the threads.
void use_thread_scratch(const Plan& plan, size_t index, int all_threads, Lifetimes& lifetimes) {
  const PlannedStep& step = plan.steps[index];
  if (step.info().thread_scratch_bytes == 0) return;
  ThreadScratch& scratch = lifetimes.thread_scratch[step.backend];
  if (scratch.block == kNoBlock) {
    scratch.block = lifetimes.blocks.size();
    lifetimes.blocks.emplace_back();
  }
  const size_t bytes = round_up(plan.room_for(step.info().thread_scratch_bytes), kAlignment);
  const int threads = plan.is_open ? all_threads : step.info().scratch_threads;
  if (threads > 1 || plan.is_open) scratch.pitch = std::max(scratch.pitch, bytes);
  scratch.threads = std::max<size_t>(scratch.threads, threads);
  size_t& all = lifetimes.blocks[scratch.block].bytes;
  all = std::max({all, bytes, checked_multiply(scratch.pitch, scratch.threads)});
  lifetimes.blocks[scratch.block].uses.push_back(index);
}

Lifetimes find_lifetimes(const Plan& plan, SpaceId space, int threads) {
  const IdVector<TensorId, Storage>& storage = plan.storage;
  IdVector<TensorId, bool> is_callers(storage.size());
  for (const TensorId id : plan.graph->outputs) is_callers[id] = true;

  Lifetimes lifetimes{{}, {storage.size(), kNoBlock}};
  const auto open = [&](size_t bytes, size_t step) {
    lifetimes.blocks.push_back({bytes, {step}});
    return lifetimes.blocks.size() - 1;
  };
  const auto touch = [&](TensorId tensor, size_t step, bool writes) {
    const TensorId root = plan.locations[tensor].root;
    if (root == kAbsent || is_callers[root] || storage[root].space != space) return;
    size_t& block = lifetimes.block_of_root[root];
    if (block != kNoBlock) lifetimes.blocks[block].uses.push_back(step);
    if (block == kNoBlock && writes) block = open(storage[root].bytes, step);
  };
  for (size_t index = 0; index < plan.steps.size(); ++index) {
    const StepInfo& step = plan.steps[index].info();
    for (const TensorId input : step.inputs) touch(input, index, false);
    for (const TensorId output : step.outputs) touch(output, index, true);
    const bool has_scratch = step.scratch_bytes > 0 && plan.steps[index].scratch_space == space;
    lifetimes.block_of_scratch.push_back(
        has_scratch ? open(plan.room_for(step.scratch_bytes), index) : kNoBlock);
    if (plan.steps[index].scratch_space == space)
      use_thread_scratch(plan, index, threads, lifetimes);
  }
  return lifetimes;
}

// Those uses of a block that no other speaks for, when it is asked what comes before or after it.
struct Ends {
  std::vector<size_t> firsts;
  std::vector<size_t> lasts;
};

Ends ends_of(const Lifetime& lifetime, const StepOrder& order) {
  Ends ends;
  size_t previous = SIZE_MAX;
  for (const size_t use : lifetime.uses) {
    if (std::exchange(previous, use) == use) continue;
    if (!order.precedes(lifetime.uses.front(), use)) ends.firsts.push_back(use);
    if (!order.precedes(use, lifetime.uses.back())) ends.lasts.push_back(use);
  }
  return ends;
}

bool ends_before(const Ends& earlier, const Ends& later, const StepOrder& order) {
  for (const size_t use : earlier.lasts) {
    for (const size_t next : later.firsts) {
      if (!order.precedes(use, next)) return false;
    }
  }
  return true;
}

// Nothing if the conflicts are too many to plan by: they can grow as the square of the blocks.
std::optional<std::vector<Block>> with_conflicts(const std::vector<Lifetime>& lifetimes,
                                                 const StepOrder& order) {
  const size_t most_conflicts = (size_t{1} << 17) + 16 * lifetimes.size();
  size_t conflicts = 0;
  std::vector<Block> blocks;
  std::vector<Ends> ends;
  std::vector<uint32_t> rivals;
  size_t phase = 0;
  for (uint32_t index = 0; index < lifetimes.size(); ++index) {
    ends.push_back(ends_of(lifetimes[index], order));
    const size_t start = order.phase(lifetimes[index].uses.front());
    const auto is_over = [&](uint32_t i) { return order.phase(lifetimes[i].uses.back()) < start; };
    if (std::exchange(phase, start) != start) std::erase_if(rivals, is_over);

    Block block{lifetimes[index].bytes};
    for (const uint32_t other : rivals) {
      if (ends_before(ends[other], ends[index], order)) continue;
      block.conflicts.push_back(other);
      blocks[other].conflicts.push_back(index);
    }
    conflicts += block.conflicts.size();
    if (conflicts > most_conflicts) return std::nullopt;
    rivals.push_back(index);
    blocks.push_back(std::move(block));
  }
  return blocks;
}

// The sweep tells time by phases, and so reuses nothing within one. Blocks that follow each other
// there, as along a branch, are therefore first put into one slot.
class Slots {
 public:
  explicit Slots(const StepOrder& order) : order_(order) {}

  const std::vector<TimedBlock>& all() const { return slots_; }

  // Both take the blocks by first use, and return the slot. This one is never given up.
  size_t keep(const Lifetime& block) {
    slots_.push_back({block.bytes, order_.phase(block.uses.front()), SIZE_MAX});
    return slots_.size() - 1;
  }

  size_t share(const Lifetime& block) {
    Ends ends = ends_of(block, order_);
    const auto found = best_vacancy(block, ends);
    const size_t slot = found != recent_.end() ? found->slot : keep(block);
    if (found != recent_.end()) recent_.erase(found);
    if (recent_.size() == kMostRecent) recent_.erase(recent_.begin());
    recent_.push_back({slot, std::move(ends)});
    slots_[slot].size = std::max(slots_[slot].size, block.bytes);
    slots_[slot].last = order_.phase(block.uses.back());
    return slot;
  }

 private:
  // Looking no further back keeps the time linear.
  static constexpr size_t kMostRecent = 64;

  struct Tenant {
    size_t slot;
    Ends ends;
  };

  std::vector<Tenant>::iterator best_vacancy(const Lifetime& block, const Ends& ends) {
    const auto misfit = [&](const Tenant& tenant) {
      const size_t size = slots_[tenant.slot].size;
      return std::max(size, block.bytes) - std::min(size, block.bytes);
    };
    const size_t phase = order_.phase(block.uses.front());
    auto best = recent_.end();
    for (auto each = recent_.begin(); each != recent_.end(); ++each) {
      if (slots_[each->slot].last != phase || !ends_before(each->ends, ends, order_)) continue;
      if (best == recent_.end() || misfit(*each) < misfit(*best)) best = each;
    }
    return best;
  }

  const StepOrder& order_;
  std::vector<TimedBlock> slots_;
  std::vector<Tenant> recent_;  // the last block in each of the slots that were last taken
};

ArenaLayout lay_out_arena(const std::vector<Lifetime>& lifetimes, const StepOrder& order,
                          Planner planner) {
  if (const auto blocks = with_conflicts(lifetimes, order)) {
    return lay_out(*blocks, planner, kAlignment);
  }
  Slots slots(order);
  std::vector<size_t> offsets;
  offsets.reserve(lifetimes.size());
  for (const Lifetime& lifetime : lifetimes) {
    offsets.push_back(planner == Planner::bump ? slots.keep(lifetime) : slots.share(lifetime));
  }
  ArenaLayout layout = lay_out_by_sweep(slots.all(), kAlignment);
  for (size_t& slot : offsets) slot = layout.offsets[slot];
  layout.offsets = std::move(offsets);
  return layout;
}

size_t most_bytes_alive(const std::vector<Lifetime>& lifetimes, size_t steps) {
  std::vector<int64_t> change(steps + 1);
  for (const Lifetime& lifetime : lifetimes) {
    change[lifetime.uses.front()] += static_cast<int64_t>(lifetime.bytes);
    change[lifetime.uses.back() + 1] -= static_cast<int64_t>(lifetime.bytes);
  }
  int64_t alive = 0;
  int64_t most = 0;
  for (const int64_t bytes : change) most = std::max(most, alive += bytes);
  return most;
}

void assign_offsets(Plan& plan, SpaceId space, const Lifetimes& lifetimes,
                    const ArenaLayout& layout) {
  for (Location& location : plan.locations) {
    const size_t block =
        location.root == kAbsent ? kNoBlock : lifetimes.block_of_root[location.root];
    if (block == kNoBlock) continue;
    location.arena_offset = layout.offsets[block];
    location.space = space;
  }
  for (size_t index = 0; index < plan.steps.size(); ++index) {
    const size_t block = lifetimes.block_of_scratch[index];
    PlannedStep& step = plan.steps[index];
    if (block != kNoBlock) {
      step.scratch_offset = layout.offsets[block];
      step.scratch_capacity = lifetimes.blocks[block].bytes;
    }
    if (step.scratch_space != space || step.info().thread_scratch_bytes == 0) continue;
    const ThreadScratch& scratch = lifetimes.thread_scratch.at(step.backend);
    step.thread_scratch_offset = layout.offsets[scratch.block];
    step.thread_scratch_pitch = scratch.pitch;
  }
}

}  // namespace

Plan with_arenas(Plan plan, const StepOrder& order, Planner planner, int threads) {
  SpaceId last = SpaceId::host;
  for (const PlannedStep& step : plan.steps) last = std::max(last, step.scratch_space);
  for (const SpaceId space : IdRange<SpaceId>{index_of(last) + 1}) {
    const Lifetimes lifetimes = find_lifetimes(plan, space, threads);
    const ArenaLayout layout = lay_out_arena(lifetimes.blocks, order, planner);
    assign_offsets(plan, space, lifetimes, layout);
    plan.arenas.add(layout.size);
    plan.arena_bytes += layout.size;
    plan.arena_lower_bound += most_bytes_alive(lifetimes.blocks, plan.steps.size());
  }
  return plan;
}

}  // namespace plait
