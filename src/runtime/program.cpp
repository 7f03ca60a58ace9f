#include "runtime/program.h"

#include <malloc.h>

#include "backends/reference/reference.h"
#include "plan/make_plan.h"

namespace plait {

Program::Program(Model optimized, Schedule schedule, const Options& options,
                 std::shared_ptr<Resources> resources)
    : resources_(std::move(resources)),
      model_(std::move(optimized)),
      schedule_(std::move(schedule)),
      planner_(options.planner),
      loop_limit_(options.loop_limit) {
  size_t stretches = 0;
  for (const GraphId id : model_.graphs.ids()) {
    stages_.add(split_into_stages(model_.graphs[id], placement(id), stretches));
  }
  declared_plan();  // into the cache, so that weights are packed, and a model refused, before any
                    // run
}

std::shared_ptr<const Plan> Program::plan(const Stretch& stretch,
                                          std::span<const Argument> inputs) const {
  PlanKey key;
  stretch.make_key(inputs, key);
  return plans_.get(stretch.index, key, [&] {
    const reference::ConstantEvaluator evaluate(resources_->memory);
    return make_plan(stretch.specialize(inputs, resources_->custom_ops, evaluate), backends(),
                     context(), {executor(), planner_});
  });
}

std::unique_ptr<OpenPlan> Program::open_plan(const Stretch& stretch,
                                             std::span<const Argument> inputs) const {
  return std::make_unique<OpenPlan>(stretch, inputs, backends(), context(),
                                    PlanSettings{executor(), planner_},
                                    reference::ConstantEvaluator(resources_->memory));
}

void Program::forget_plans() const {
  plans_.clear();
  resources_->weights.sweep();
}

void Program::release_memory() const {
  forget_plans();
  malloc_trim(0);
}

std::shared_ptr<const Plan> Program::declared_plan() const {
  const Stages& stages = stages_[GraphId::main];
  const auto only = std::ranges::find(stages, StageKind::planned, &Stage::kind);
  if (std::ranges::count(stages, StageKind::planned, &Stage::kind) != 1 ||
      !only->stretch.keyed_inputs.empty()) {
    return nullptr;
  }
  std::vector<Argument> inputs;
  bool is_guess = stages.size() > 1;
  for (const TensorId input : only->stretch.part.outer_inputs) {
    inputs.push_back({graph().tensors[input].shape});
    is_guess |= graph().tensors[input].open_shape;
  }
  try {
    return plan(only->stretch, inputs);
  } catch (const Error& error) {
    // A wrong guess may break a shape rule, pass a limit, or fail in shape arithmetic.
    if (is_guess && error.code() != ErrorCode::out_of_memory) return nullptr;
    throw;
  }
}

}  // namespace plait
