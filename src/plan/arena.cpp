#include "plan/arena.h"

namespace plait {
namespace {

constexpr size_t kNoBlock = SIZE_MAX;

struct Lifetime {
  size_t bytes;
  size_t first_step;
  size_t last_step;
};

struct Lifetimes {
  std::vector<Lifetime> blocks;  // by first step
  IdVector<TensorId, size_t> block_of_root;
  std::vector<size_t> block_of_scratch;
};

Lifetimes find_lifetimes(const Plan& plan) {
  const Graph& graph = *plan.graph;
  IdVector<TensorId, bool> is_callers(graph.tensors.size());
  for (const TensorId id : graph.outputs) is_callers[id] = true;

  Lifetimes lifetimes{{}, {graph.tensors.size(), kNoBlock}};
  const auto open = [&](size_t bytes, size_t step) {
    lifetimes.blocks.push_back({bytes, step, step});
    return lifetimes.blocks.size() - 1;
  };
  const auto touch = [&](TensorId tensor, size_t step, bool writes) {
    const TensorId root = plan.locations[tensor].root;
    if (root == kAbsent || is_callers[root]) return;
    size_t& block = lifetimes.block_of_root[root];
    if (block == kNoBlock && writes) block = open(graph.tensors[root].bytes(), step);
    if (block != kNoBlock) lifetimes.blocks[block].last_step = step;
  };
  for (size_t index = 0; index < plan.steps.size(); ++index) {
    const StepInfo& step = plan.steps[index].info();
    for (const TensorId input : step.inputs) touch(input, index, false);
    for (const TensorId output : step.outputs) touch(output, index, true);
    lifetimes.block_of_scratch.push_back(step.scratch_bytes > 0 ? open(step.scratch_bytes, index)
                                                                : kNoBlock);
  }
  return lifetimes;
}

std::vector<Block> with_conflicts(const std::vector<Lifetime>& lifetimes) {
  std::vector<Block> blocks;
  std::vector<uint32_t> alive;
  for (uint32_t index = 0; index < lifetimes.size(); ++index) {
    const Lifetime& born = lifetimes[index];
    std::erase_if(alive,
                  [&](uint32_t other) { return lifetimes[other].last_step < born.first_step; });
    for (const uint32_t other : alive) blocks[other].conflicts.push_back(index);
    blocks.push_back({born.bytes, alive});
    alive.push_back(index);
  }
  return blocks;
}

size_t most_bytes_alive(const std::vector<Lifetime>& lifetimes, size_t steps) {
  std::vector<int64_t> change(steps + 1);
  for (const Lifetime& lifetime : lifetimes) {
    change[lifetime.first_step] += static_cast<int64_t>(lifetime.bytes);
    change[lifetime.last_step + 1] -= static_cast<int64_t>(lifetime.bytes);
  }
  int64_t alive = 0;
  int64_t most = 0;
  for (const int64_t bytes : change) most = std::max(most, alive += bytes);
  return most;
}

}  // namespace

Plan with_arena(Plan plan, Planner planner) {
  const Lifetimes lifetimes = find_lifetimes(plan);
  const ArenaLayout layout = lay_out(with_conflicts(lifetimes.blocks), planner, kAlignment);
  for (Location& location : plan.locations) {
    const size_t block =
        location.root == kAbsent ? kNoBlock : lifetimes.block_of_root[location.root];
    if (block != kNoBlock) location.arena_offset = layout.offsets[block];
  }
  for (size_t index = 0; index < plan.steps.size(); ++index) {
    const size_t block = lifetimes.block_of_scratch[index];
    if (block != kNoBlock) plan.steps[index].scratch_offset = layout.offsets[block];
  }
  plan.arena_bytes = layout.size;
  plan.arena_lower_bound = most_bytes_alive(lifetimes.blocks, plan.steps.size());
  return plan;
}

}  // namespace plait
