// The reference back end: every operation in plain loops, on one thread. It is the oracle for the
// other back ends, the constant folder and the last fallback.
#pragma once

#include "backends/backend.h"

namespace plait::reference {

std::shared_ptr<const Backend> make_backend();

// Gives the outputs of operations whose inputs are all constants and whose shapes are inferred. It
// is for one thread, and keeps its table of addresses, which is as long as the graph.
class ConstantEvaluator {
 public:
  explicit ConstantEvaluator(MemoryBudget memory = {}) : memory_(std::move(memory)) {}

  std::vector<SharedBytes> operator()(const Graph& graph, const Operation& operation) const;

 private:
  MemoryBudget memory_;
  mutable Buffers buffers_;
};

}  // namespace plait::reference
