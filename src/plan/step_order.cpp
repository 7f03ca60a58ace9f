#include "plan/step_order.h"

namespace plait {
namespace {

std::vector<size_t> as_set(std::vector<size_t> steps) {
  std::ranges::sort(steps);
  steps.erase(std::unique(steps.begin(), steps.end()), steps.end());
  return steps;
}

}  // namespace

Dependencies find_dependencies(std::span<const PlannedStep> steps, size_t tensor_count) {
  IdVector<TensorId, std::optional<size_t>> producers(tensor_count);
  Dependencies dependencies;
  for (const PlannedStep& step : steps) {
    std::vector<size_t> sources;
    for (const TensorId input : step.info().inputs) {
      if (const auto producer = producers[input]) sources.push_back(*producer);
    }
    for (const TensorId output : step.info().outputs) producers[output] = dependencies.size();
    dependencies.push_back(as_set(std::move(sources)));
  }
  return dependencies;
}

Dependencies without(const Dependencies& dependencies, const std::vector<bool>& dropped) {
  Dependencies kept;
  Dependencies stand_ins;  // for each old step, the new ones that take its place
  for (size_t step = 0; step < dependencies.size(); ++step) {
    std::vector<size_t> sources;
    for (const size_t source : dependencies[step]) {
      sources.insert(sources.end(), stand_ins[source].begin(), stand_ins[source].end());
    }
    sources = as_set(std::move(sources));
    stand_ins.push_back(dropped[step] ? sources : std::vector{kept.size()});
    if (!dropped[step]) kept.push_back(std::move(sources));
  }
  return kept;
}

StepOrder::StepOrder(const Dependencies& dependencies, Executor executor) {
  if (executor == Executor::linear) return;
  for (const std::vector<size_t>& sources : dependencies) {
    std::vector<uint64_t> bits(ancestors_.size() / 64 + 1);
    for (const size_t source : sources) {
      bits[source / 64] |= uint64_t{1} << source % 64;
      for (size_t i = 0; i < ancestors_[source].size(); ++i) bits[i] |= ancestors_[source][i];
    }
    ancestors_.push_back(std::move(bits));
  }
}

}  // namespace plait
