#include "execute/bound_plans.h"

namespace plait {
namespace {

// The ranks, and which lengths are 0 or 1. Those decide what runs and what broadcasts, so a prompt
// and the tokens after it each keep an OpenPlan of their own.
void make_pattern(std::span<const Argument> inputs, PlanKey& pattern) {
  pattern.clear();
  for (const Argument& input : inputs) {
    int64_t digits = 1;
    for (const int64_t length : input.shape) digits = 3 * digits + std::min<int64_t>(length, 2);
    pattern.push_back(digits);
  }
}

}  // namespace

BoundPlan& BoundPlans::get(const Stretch& stretch, std::span<const Argument> inputs) {
  stretch.make_key(inputs, key_);
  Plans& plans = by_stretch_[stretch.index];
  if (const auto* exact = plans.exact.find(key_)) return **exact;
  make_pattern(inputs, pattern_);
  if (Open* open = plans.open.find(pattern_); open != nullptr && open->bound && open->key == key_) {
    return *open->bound;
  }
  if (plans.exact.size() < kFirstExactPlans || std::ranges::count(plans.passed, key_) >= kPasses) {
    return *plans.exact.get(key_, [&] { return bind(source_.plan(stretch, inputs)); });
  }
  plans.passed.push_front(key_);
  if (plans.passed.size() > kPasses * kMostExactPlans) plans.passed.pop_back();
  return refit(plans.open.get(pattern_, [] { return Open{}; }), stretch, inputs);
}

// It is taken out while it changes, so that a failure leaves nothing half done.
BoundPlan& BoundPlans::refit(Open& open, const Stretch& stretch, std::span<const Argument> inputs) {
  Open taken = std::exchange(open, {});
  const auto unbind = [&](size_t step) { taken.bound->unbind(step); };
  if (taken.plan && taken.plan->refit(inputs, unbind)) {
    for (const TensorId id : taken.plan->changed()) taken.bound->attach_if_constant(id);
  } else {
    taken.bound.reset();
    taken.plan = source_.open_plan(stretch, inputs);  // the old one keeps the packed weights alive
    taken.bound = bind({taken.plan, &taken.plan->plan()});
  }
  taken.key = key_;
  open = std::move(taken);
  return *open.bound;
}

std::unique_ptr<BoundPlan> BoundPlans::bind(std::shared_ptr<const Plan> plan) {
  workspace_.make_room_for(*plan, [&] { rebind_all(); });
  return std::make_unique<BoundPlan>(std::move(plan), workspace_);
}

// Done now, not on demand, so that going back to an earlier shape allocates nothing.
void BoundPlans::rebind_all() {
  const auto rebind = [&](std::unique_ptr<BoundPlan>& bound) {
    if (bound) bound = std::make_unique<BoundPlan>(bound->shared_plan(), workspace_);
  };
  try {
    for (auto& [index, plans] : by_stretch_) {
      plans.exact.for_each(rebind);
      plans.open.for_each([&](Open& open) { rebind(open.bound); });
    }
  } catch (...) {
    for (auto& [index, plans] : by_stretch_) {
      plans.exact.clear();
      plans.open.for_each([](Open& open) { open = {}; });
    }
    throw;
  }
}

}  // namespace plait
