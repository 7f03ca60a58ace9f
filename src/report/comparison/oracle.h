// What every tensor of a Plan should hold, by the reference kernels. Each has memory of its own, so
// the values owe nothing to fusion, transfers, aliases or the arena.
#pragma once

#include "execute/bound_plan.h"
#include "report/comparison/judgement.h"

namespace plait {

// Whether it is a product that a back end may give an input rounded to 8 bits.
bool may_round_input(const Graph& graph, const Operation& operation);

class Oracle {
 public:
  // Takes the inputs that `bound` is about to run on.
  Oracle(BoundPlan& bound, const Backend& reference, const CompileContext& context);

  const Tensor& operator[](TensorId id) const { return values_.tensors[plain_[id]]; }
  // One of a step's outputs, with the operands of each of its operations nudged first.
  Tensor nudged(const StepInfo& step, TensorId output, Nudge nudge) const;

 private:
  void merge_copies();
  void evaluate(Graph& graph, OperationId id) const;

  const Plan& plan_;
  const Backend& reference_;
  CompileContext context_;
  Uses uses_;
  IdVector<TensorId, TensorId> plain_;  // for a copy that a transfer reads or writes, the other end
  Graph values_;                        // the Plan's, without those copies
  mutable Buffers buffers_;
};

}  // namespace plait
