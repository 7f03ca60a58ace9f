#include "report/wiring.h"

namespace plait {

std::map<int, Terminals> ports_of_operators(const Graph& graph) {
  std::map<int, Terminals> ports;
  for (const Operation& operation : graph.operations) {
    if (operation.origins.empty()) continue;
    auto& [inputs, outputs] = ports[operation.origins[0].index];
    std::ranges::copy(operation.inputs, std::back_inserter(inputs));
    std::ranges::copy(operation.outputs, std::back_inserter(outputs));
  }
  return ports;
}

std::vector<std::set<size_t>> sources_of(const Graph& graph, std::span<const Terminals> boxes) {
  std::map<TensorId, std::set<size_t>> writers;
  const auto writers_of = [&](const std::vector<TensorId>& tensors) {
    std::set<size_t> all;
    for (const TensorId id : tensors) all.insert(writers[id].begin(), writers[id].end());
    return all;
  };
  for (size_t i = 0; i < boxes.size(); ++i) {
    for (const TensorId id : boxes[i].outputs) writers[id] = {i};
  }
  for (const Operation& operation : graph.operations) {
    for (const TensorId id : operation.outputs) {
      if (writers[id].empty()) writers[id] = writers_of(operation.inputs);
    }
  }
  std::vector<std::set<size_t>> sources(boxes.size());
  for (size_t i = 0; i < boxes.size(); ++i) {
    sources[i] = writers_of(boxes[i].inputs);
    sources[i].erase(i);
  }
  return sources;
}

}  // namespace plait
