// A Plan for a capacity: it serves any lengths at which its tensors still fit.
//
// A new length changes few tensors of a decoder, and the structure of no network. So the order of
// the steps, their aliases and their offsets all stay. Only the shapes that follow from the change
// are inferred again. A step that touches them reads its lengths as it runs, or is refitted, or
// failing both is compiled again. An OpenPlan therefore changes, and belongs to one Session.
#pragma once

#include <functional>
#include <queue>

#include "plan/make_plan.h"
#include "plan/stretch.h"

namespace plait {

class OpenPlan {
 public:
  using OwnEvaluator = std::function<std::vector<SharedBytes>(const Graph&, const Operation&)>;

  // The stretch and the back ends outlive it.
  OpenPlan(const Stretch& stretch, std::span<const Argument> inputs, const Backends& backends,
           const CompileContext& context, PlanSettings settings, OwnEvaluator evaluate);

  // As it stands for the latest inputs.
  const Plan& plan() const { return plan_; }

  // Tells `unbind` of each step just before it replaces it. If the inputs do not fit it gives
  // false. Then, and if it throws, the OpenPlan is of no further use.
  using Unbind = FunctionRef<void(size_t step)>;
  bool refit(std::span<const Argument> inputs, Unbind unbind);
  // The tensors to which the latest refit gave another shape or value.
  std::span<const TensorId> changed() const { return changed_; }

 private:
  // What has to follow a change to one tensor.
  struct Dependents {
    std::vector<OperationId> readers;  // in the stretch's graph, so shape arithmetic too
    std::vector<TensorId> copies;
    std::vector<size_t> steps;  // but for those that read their lengths as they run
    bool has_changed = false;
  };

  void find_dependents();
  void take_inputs(std::span<const Argument> inputs);
  bool follow(OperationId id);
  void set_shape(TensorId id, const Shape& shape);
  void set_value(TensorId id, SharedBytes value);
  void note_change(TensorId id);
  bool fits(TensorId id) const;
  bool replace_stale_steps(Unbind unbind);
  bool recompile(std::span<const size_t> positions, Unbind unbind);
  bool can_replace(size_t position, const StepInfo& step) const;

  const Stretch& stretch_;
  const Backends& backends_;
  CompileContext context_;
  OwnEvaluator evaluate_;
  Plan plan_;
  Graph& graph_;  // the Plan's
  Uses uses_;
  IdVector<TensorId, Dependents> dependents_;
  std::vector<TensorId> changed_;
  std::vector<Shape> before_;  // of one operation's outputs; kept, so that it is allocated once
  std::priority_queue<OperationId, std::vector<OperationId>, std::greater<>> pending_;
  // Some tensor has another rank, or has become empty or ceased to be. Lowering depends on both.
  bool needs_lowering_ = false;
};

}  // namespace plait
