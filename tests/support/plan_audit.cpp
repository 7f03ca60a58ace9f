#include "support/plan_audit.h"

#include <set>

#include "schedule/domains.h"

namespace plait::test {
namespace {

// For each step, those that the executor is bound to have ended first.
using Ancestors = std::vector<std::set<size_t>>;

Ancestors ancestors_in(const Plan& plan) {
  std::vector<Strand> strands = plan.strands;
  if (plan.executor == Executor::linear) {
    strands.resize(1);
    for (size_t step = 0; step < plan.steps.size(); ++step) strands[0].steps.push_back(step);
  }
  Ancestors of_steps(plan.steps.size());
  Ancestors of_strands(strands.size());
  for (size_t strand = 0; strand < strands.size(); ++strand) {
    std::set<size_t>& ended = of_strands[strand];
    for (const size_t step : strands[strand].steps) {
      of_steps[step] = ended;
      ended.insert(step);
    }
    for (const size_t next : strands[strand].successors) {
      of_strands[next].insert(ended.begin(), ended.end());
    }
  }
  return of_steps;
}

struct Extent {
  SpaceId space;
  size_t start = 0;
  size_t end = 0;
  std::vector<size_t> uses;
};

// By the name of the block.
std::map<std::string, Extent> extents_in(const Plan& plan, const Backends& backends) {
  std::map<std::string, Extent> extents;
  for (size_t index = 0; index < plan.steps.size(); ++index) {
    const PlannedStep& step = plan.steps[index];
    const auto touch = [&](TensorId id, bool is_plain) {
      const Location& location = plan.locations[id];
      if (!location.arena_offset) return;
      const Tensor& tensor = plan.graph->tensors[id];
      const size_t bytes = is_plain ? tensor.bytes() : backends[step.backend]->stored_bytes(tensor);
      Extent& extent = extents[format("tensor {}", index_of(location.root))];
      extent.space = location.space;
      extent.start = *location.arena_offset;
      extent.end = std::max(extent.end, extent.start + location.offset + bytes);
      extent.uses.push_back(index);
    };
    for (const TensorId id : step.info().inputs) touch(id, step.info().kernel == "upload");
    for (const TensorId id : step.info().outputs) touch(id, step.info().kernel == "download");
    if (const size_t bytes = step.info().thread_scratch_bytes; bytes > 0) {
      const size_t last = (step.info().scratch_threads - 1) * step.thread_scratch_pitch;
      // A back end's steps share it, since they run one at a time.
      Extent& extent = extents[format("threads' scratch {}", index_of(step.backend))];
      extent.space = step.scratch_space;
      extent.start = step.thread_scratch_offset;
      extent.end = std::max(extent.end, extent.start + last + bytes);
      extent.uses.push_back(index);
    }
    if (step.info().scratch_bytes == 0) continue;
    const size_t end = step.scratch_offset + step.info().scratch_bytes;
    extents[format("scratch {}", index)] = {step.scratch_space, step.scratch_offset, end, {index}};
  }
  return extents;
}

std::string audit_memory(const Plan& plan, const Backends& backends) {
  const Ancestors ancestors = ancestors_in(plan);
  const auto precedes = [&](const Extent& a, const Extent& b) {
    return std::ranges::all_of(a.uses, [&](size_t use) {
      return std::ranges::all_of(b.uses,
                                 [&](size_t next) { return ancestors[next].contains(use); });
    });
  };
  std::string text;
  const auto extents = extents_in(plan, backends);
  for (const auto& [name, a] : extents) {
    if (a.end > plan.arenas[a.space]) text += format("{} leaves its arena\n", name);
    for (const auto& [other, b] : extents) {
      const bool overlap =
          a.space == b.space && std::max(a.start, b.start) < std::min(a.end, b.end);
      if (name < other && overlap && !precedes(a, b) && !precedes(b, a)) {
        text += format("{} and {} overlap, and may be in use together\n", name, other);
      }
    }
  }
  return text;
}

std::string audit_transfers(const Plan& plan, const Backends& backends) {
  const Domains domains(backends);
  std::set<std::pair<TensorId, Domain>> present;  // each plain tensor, and where it has been
  std::string text;
  for (const PlannedStep& step : plan.steps) {
    if (!step.is_transfer()) continue;
    const bool is_upload = step.info().kernel == "upload";
    const TensorId plain = (is_upload ? step.info().inputs : step.info().outputs).front();
    const Domain away = domains.of(step.backend, plan.graph->tensors[plain].rank());
    const bool is_needed = away && present.emplace(plain, away).second &&
                           (is_upload || present.emplace(plain, Domain{}).second);
    if (!is_needed) text += format("needless {} of {}\n", step.info().kernel, index_of(plain));
  }
  return text;
}

}  // namespace

std::string audit(const Plan& plan, const Backends& backends) {
  return audit_memory(plan, backends) + audit_transfers(plan, backends);
}

}  // namespace plait::test
