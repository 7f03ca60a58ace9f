#include "plan/chains.h"

namespace plait {
namespace {

// Only ever compared, to pick among chains that are ready together.
int64_t rough_cycles(const Graph& graph, const StepInfo& step) {
  int64_t cycles = step.multiply_adds / 16;
  for (const TensorId output : step.outputs) cycles += graph.tensors[output].elements() / 4;
  return cycles + 1;
}

void link(std::vector<Chain>& chains, size_t from, size_t to) {
  chains[from].successors.push_back(to);
  chains[from].hands_over |= chains[from].lane != chains[to].lane;
  ++chains[to].predecessors;
}

// Adds a chain without steps that waits for all from `first` on, and returns it.
size_t add_barrier(std::vector<Chain>& chains, size_t first) {
  const size_t barrier = chains.size();
  chains.push_back({.lane = chains.back().lane});
  for (size_t chain = first; chain < barrier; ++chain) {
    if (chains[chain].successors.empty()) link(chains, chain, barrier);
  }
  return barrier;
}

}  // namespace

std::vector<Chain> find_chains(const Plan& plan, const Dependencies& dependencies) {
  std::vector<size_t> dependents(plan.steps.size());
  for (const Dependency& dependency : dependencies) {
    for (const size_t source : dependency.sources) ++dependents[source];
  }

  std::vector<Chain> chains;
  std::vector<size_t> chain_of;
  std::optional<size_t> barrier;  // the one that opens this round
  for (size_t step = 0; step < plan.steps.size(); ++step) {
    const auto& [round, sources] = dependencies[step];
    if (step > 0 && round != dependencies[step - 1].round) {
      barrier = add_barrier(chains, barrier.value_or(0));
    }
    const BackendId lane = plan.steps[step].backend;
    const bool continues = sources.size() == 1 && dependents[sources[0]] == 1 &&
                           plan.steps[sources[0]].backend == lane;
    chain_of.push_back(continues ? chain_of[sources[0]] : chains.size());
    if (!continues) {
      chains.push_back({.lane = lane});
      for (const size_t source : sources) link(chains, chain_of[source], chain_of[step]);
      if (sources.empty() && barrier) link(chains, *barrier, chain_of[step]);
    }
    chains[chain_of[step]].steps.push_back(step);
    chains[chain_of[step]].urgency += rough_cycles(*plan.graph, plan.steps[step].info());
  }

  for (auto chain = chains.rbegin(); chain != chains.rend(); ++chain) {
    int64_t after = 0;
    for (const size_t next : chain->successors) after = std::max(after, chains[next].urgency);
    chain->urgency += after;
  }
  // Behind its own lane's branch, a download would keep another lane idle for all that time.
  for (Chain& chain : chains) {
    const auto is_transfer = [&](size_t step) { return plan.steps[step].is_transfer(); };
    if (chain.hands_over && std::ranges::all_of(chain.steps, is_transfer))
      chain.urgency = INT64_MAX;
  }
  return chains;
}

}  // namespace plait
