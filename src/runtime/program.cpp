#include "runtime/program.h"

namespace plait {

Program::Program(Graph graph, Placement placement, PlanSettings settings,
                 std::shared_ptr<Resources> resources)
    : resources_(std::move(resources)),
      graph_(std::move(graph)),
      placement_(std::move(placement)),
      settings_(settings),
      stretches_(split_into_stretches(graph_, placement_)),
      plans_(stretches_.size()),
      declared_plan_(plan_for_declared_shapes()) {}

std::shared_ptr<const Plan> Program::plan(size_t stretch, std::span<const Argument> inputs) const {
  const Stretch& chosen = stretches_[stretch];
  PlanKey key;
  chosen.make_key(inputs, key);
  return plans_.get(stretch, key, [&] {
    return make_plan(chosen.specialize(inputs, resources_->custom_ops), chosen.placement,
                     backends(), resources_->context(), settings_);
  });
}

std::shared_ptr<const Plan> Program::plan_for_declared_shapes() const {
  if (stretches_.size() != 1 || !stretches_[0].keyed_inputs.empty()) return nullptr;
  std::vector<Argument> inputs;
  bool open = false;
  for (const TensorId input : stretches_[0].part.outer_inputs) {
    inputs.push_back({graph_.tensors[input].shape});
    open |= graph_.tensors[input].open_shape;
  }
  try {
    return plan(0, inputs);
  } catch (const Error& error) {
    if (open && error.code() == ErrorCode::invalid_model) return nullptr;
    throw;
  }
}

}  // namespace plait
