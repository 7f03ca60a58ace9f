#include "execute/scope.h"

namespace plait {

Scope::Scope(const Graph& graph)
    : graph_(graph), output_positions_(graph.tensors.size()), owners_(graph.tensors.size()) {
  for (const Tensor& tensor : graph.tensors) values_.add({tensor.shape, tensor.constant.data()});
  for (size_t i = 0; i < graph.outputs.size(); ++i) output_positions_[graph.outputs[i]] = i;
}

void Scope::enter(std::span<const Argument> arguments, Results results) {
  for (size_t i = 0; i < arguments.size(); ++i) values_[graph_.inputs[i]] = arguments[i];
  results_ = results;
}

void Scope::leave(const MemoryBudget& memory) const {
  for (size_t i = 0; i < results_.size(); ++i) {
    const TensorId output = graph_.outputs[i];
    if (results_[i] != nullptr)
      results_[i]->assign(graph_.tensors[output], values_[output], memory);
  }
}

void Scope::gather(std::span<const TensorId> tensors, std::span<Argument> arguments) const {
  for (size_t i = 0; i < tensors.size(); ++i) arguments[i] = values_[tensors[i]];
}

Result& Scope::destination(TensorId tensor, Result& own) {
  const std::optional<size_t>& position = output_positions_[tensor];
  if (position && results_[*position] != nullptr) return *results_[*position];
  return *(owners_[tensor] = &own);
}

}  // namespace plait
