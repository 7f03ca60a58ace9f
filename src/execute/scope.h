// The values that pass between the stages of one graph, and the stages' view of a run.
#pragma once

#include "execute/result.h"
#include "graph/graph.h"

namespace plait {

// One for each output of a graph. Null where the caller does not want it.
using Results = std::span<Result* const>;

class Scope {
 public:
  explicit Scope(const Graph& graph);

  void enter(std::span<const Argument> arguments, Results results);
  // Copies the outputs that no stage wrote in place: inputs, constants, repeats.
  void leave(const MemoryBudget& memory) const;

  const Graph& graph() const { return graph_; }
  Argument& operator[](TensorId tensor) { return values_[tensor]; }
  void gather(std::span<const TensorId> tensors, std::span<Argument> arguments) const;
  // Where a stage should write a tensor: straight into the caller's result if there is one for it.
  Result& destination(TensorId tensor, Result& own);
  // The stage's own Result that holds the tensor. Null if it is anywhere else.
  Result* owner(TensorId tensor) const { return owners_[tensor]; }

 private:
  const Graph& graph_;
  IdVector<TensorId, Argument> values_;
  IdVector<TensorId, std::optional<size_t>> output_positions_;
  IdVector<TensorId, Result*> owners_;
  Results results_;
};

// What a Session keeps for one stage.
class StageRunner {
 public:
  virtual ~StageRunner() = default;
  virtual void run(Scope& scope) = 0;
  // If it does not, a `run` that failed may be repeated.
  virtual bool calls_graphs() const { return false; }
};

}  // namespace plait
