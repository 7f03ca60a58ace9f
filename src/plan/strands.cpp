#include "plan/strands.h"

namespace plait {
namespace {

// Only ever compared, to pick among strands that are ready together.
int64_t rough_cycles(const Graph& graph, const StepInfo& step) {
  int64_t cycles = step.multiply_adds / 16;
  for (const TensorId output : step.outputs) cycles += graph.tensors[output].elements() / 4;
  return cycles + 1;
}

void link(std::vector<Strand>& strands, size_t from, size_t to) {
  strands[from].successors.push_back(to);
  strands[from].hands_over |= strands[from].lane != strands[to].lane;
  ++strands[to].predecessors;
}

// Adds a strand without steps that waits for all from `first` on, and returns it.
size_t add_barrier(std::vector<Strand>& strands, size_t first) {
  const size_t barrier = strands.size();
  strands.push_back({.lane = strands.back().lane});
  for (size_t strand = first; strand < barrier; ++strand) {
    if (strands[strand].successors.empty()) link(strands, strand, barrier);
  }
  return barrier;
}

}  // namespace

std::vector<Strand> find_strands(const Plan& plan, const Dependencies& dependencies) {
  std::vector<size_t> dependents(plan.steps.size());
  for (const Dependency& dependency : dependencies) {
    for (const size_t source : dependency.sources) ++dependents[source];
  }

  std::vector<Strand> strands;
  std::vector<size_t> strand_of;
  std::optional<size_t> barrier;  // the one that opens this round
  for (size_t step = 0; step < plan.steps.size(); ++step) {
    const auto& [round, sources] = dependencies[step];
    if (step > 0 && round != dependencies[step - 1].round) {
      barrier = add_barrier(strands, barrier.value_or(0));
    }
    const BackendId lane = plan.steps[step].backend;
    const bool continues = sources.size() == 1 && dependents[sources[0]] == 1 &&
                           plan.steps[sources[0]].backend == lane;
    strand_of.push_back(continues ? strand_of[sources[0]] : strands.size());
    if (!continues) {
      strands.push_back({.lane = lane});
      for (const size_t source : sources) link(strands, strand_of[source], strand_of[step]);
      if (sources.empty() && barrier) link(strands, *barrier, strand_of[step]);
    }
    strands[strand_of[step]].steps.push_back(step);
    strands[strand_of[step]].urgency += rough_cycles(*plan.graph, plan.steps[step].info());
  }

  for (auto strand = strands.rbegin(); strand != strands.rend(); ++strand) {
    int64_t after = 0;
    for (const size_t next : strand->successors) after = std::max(after, strands[next].urgency);
    strand->urgency += after;
  }
  // Behind its own lane's branch, a download would keep another lane idle for all that time.
  for (Strand& strand : strands) {
    const auto is_transfer = [&](size_t step) { return plan.steps[step].is_transfer(); };
    if (strand.hands_over && std::ranges::all_of(strand.steps, is_transfer))
      strand.urgency = INT64_MAX;
  }
  return strands;
}

}  // namespace plait
