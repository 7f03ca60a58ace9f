#include "execute/bound_plans.h"

namespace plait {
namespace {

constexpr size_t kPlansPerStretch = 16;

}  // namespace

BoundPlan& BoundPlans::get(const Stretch& stretch, std::span<const Argument> inputs) {
  stretch.make_key(inputs, key_);
  auto& recent = by_stretch_.try_emplace(stretch.index, kPlansPerStretch).first->second;
  return *recent.get(key_, [&] {
    std::shared_ptr<const Plan> plan = source_.plan(stretch, inputs);
    workspace_.make_room_for(*plan, [&] { rebind_all(); });
    return std::make_unique<BoundPlan>(std::move(plan), workspace_);
  });
}

// Done now, not on demand, so that going back to an earlier shape allocates nothing.
void BoundPlans::rebind_all() {
  try {
    for (auto& [index, recent] : by_stretch_) {
      recent.for_each([&](std::unique_ptr<BoundPlan>& bound) {
        bound = std::make_unique<BoundPlan>(bound->shared_plan(), workspace_);
      });
    }
  } catch (...) {
    for (auto& [index, recent] : by_stretch_) recent.clear();
    throw;
  }
}

}  // namespace plait
