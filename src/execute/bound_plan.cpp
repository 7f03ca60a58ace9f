#include "execute/bound_plan.h"

namespace plait {

BoundPlan::BoundPlan(std::shared_ptr<const Plan> plan, Workspace& workspace)
    : plan_(std::move(plan)),
      workspace_(workspace),
      buffers_(plan_->locations.size()),
      views_(plan_->locations.size()),
      dispatcher_(plan_->strands) {
  for (const TensorId id : plan_->locations.ids()) {
    const Location& location = plan_->locations[id];
    if (location.root == kAbsent) continue;
    if (location.arena_offset) {
      buffers_[id] = workspace.arena(location.space, *location.arena_offset + location.offset);
    } else if (const SharedBytes& constant = plan_->graph->tensors[location.root].constant) {
      buffers_[id].host = const_cast<std::byte*>(constant.data()) + location.offset;
    } else {
      views_[location.root].push_back(id);
    }
    buffers_[id].pitch = location.pitch;
  }
  for (const PlannedStep& planned : plan_->steps) {
    Buffer for_threads = workspace.arena(planned.scratch_space, planned.thread_scratch_offset);
    for_threads.pitch = planned.thread_scratch_pitch;
    const Frame frame(buffers_, workspace.arena(planned.scratch_space, planned.scratch_offset),
                      for_threads);
    tasks_.push_back(planned.step->bind(frame, workspace.queue(planned.backend)));
  }
}

void BoundPlan::attach(TensorId tensor, const std::byte* data) {
  for (const TensorId view : views_[tensor]) {
    // No step writes to an input: the plan's aliases see to that.
    buffers_[view].host = const_cast<std::byte*>(data) + plan_->locations[view].offset;
  }
}

void BoundPlan::run_step(size_t step, Crew& crew, Observer* observer) {
  workspace_.cancellation().throw_if_due();
  if (observer == nullptr) return tasks_[step]->run(crew);
  const auto start = Clock::now();
  tasks_[step]->run(crew);
  workspace_.queue(plan_->steps[step].backend).finish();
  observer->step_ran(*plan_, plan_->steps[step], start, Clock::now());
}

void BoundPlan::run_strand(size_t strand, Crew& crew, Observer* observer) {
  const Strand& chosen = plan_->strands[strand];
  Queue& queue = workspace_.queue(chosen.lane);
  queue.record_or_replay([&] {
    for (const size_t step : chosen.steps) run_step(step, crew, observer);
  });
  if (chosen.hands_over) queue.wait(queue.mark());
}

}  // namespace plait
