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
    const size_t round = dependencies.size() / kStepsPerRound;
    std::vector<size_t> sources;
    for (const TensorId input : step.info().inputs) {
      const auto producer = producers[input];
      if (producer && dependencies[*producer].round == round) sources.push_back(*producer);
    }
    for (const TensorId output : step.info().outputs) producers[output] = dependencies.size();
    dependencies.push_back({round, as_set(std::move(sources))});
  }
  return dependencies;
}

Dependencies without(const Dependencies& dependencies, const std::vector<bool>& dropped) {
  Dependencies kept;
  std::vector<std::vector<size_t>> stand_ins;  // for each old step, the new ones in its place
  for (size_t step = 0; step < dependencies.size(); ++step) {
    std::vector<size_t> sources;
    for (const size_t source : dependencies[step].sources) {
      sources.insert(sources.end(), stand_ins[source].begin(), stand_ins[source].end());
    }
    sources = as_set(std::move(sources));
    stand_ins.push_back(dropped[step] ? sources : std::vector{kept.size()});
    if (!dropped[step]) kept.push_back({dependencies[step].round, std::move(sources)});
  }
  return kept;
}

StepOrder::StepOrder(const Dependencies& dependencies, Executor executor) {
  if (executor == Executor::linear) return;
  steps_.reserve(dependencies.size());
  for (const auto& [round, sources] : dependencies) {
    Place place{round};
    for (const size_t source : sources) {
      place.ancestors |= steps_[source].ancestors;
      place.ancestors[source % kStepsPerRound] = true;
    }
    steps_.push_back(place);
  }
}

}  // namespace plait
