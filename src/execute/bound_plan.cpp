#include "execute/bound_plan.h"

namespace plait {

BoundPlan::BoundPlan(std::shared_ptr<const Plan> plan, Workspace& workspace)
    : plan_(std::move(plan)),
      workspace_(workspace),
      buffers_(plan_->locations.size()),
      views_(plan_->locations.size()) {
  for (const TensorId id : plan_->locations.ids()) {
    const Location& location = plan_->locations[id];
    if (location.root == kAbsent) continue;
    if (location.arena_offset) {
      buffers_[id] = workspace.arena(*location.arena_offset + location.offset);
    } else if (const SharedBytes& constant = plan_->graph->tensors[location.root].constant) {
      buffers_[id].host = const_cast<std::byte*>(constant.data()) + location.offset;
    } else {
      views_[location.root].push_back(id);
    }
    buffers_[id].pitch = location.pitch;
  }
  for (const PlannedStep& planned : plan_->steps) {
    const Frame frame(buffers_, workspace.arena(planned.scratch_offset));
    tasks_.push_back(planned.step->bind(frame, workspace.queue(planned.backend)));
  }
}

void BoundPlan::attach(TensorId tensor, const std::byte* data) {
  for (const TensorId view : views_[tensor]) {
    // No step writes to an input: the plan's aliases see to that.
    buffers_[view].host = const_cast<std::byte*>(data) + plan_->locations[view].offset;
  }
}

}  // namespace plait
