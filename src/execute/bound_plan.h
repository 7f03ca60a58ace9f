// A Plan bound to one Session's workspace: an address for each tensor and a Task for each step.
#pragma once

#include <map>

#include "execute/dispatcher.h"
#include "execute/observer.h"
#include "execute/variables.h"
#include "execute/workspace.h"

namespace plait {

class BoundPlan {
 public:
  // The workspace has room for the plan.
  BoundPlan(std::shared_ptr<const Plan> plan, Workspace& workspace);
  BoundPlan(const BoundPlan&) = delete;
  BoundPlan& operator=(const BoundPlan&) = delete;

  const Plan& plan() const { return *plan_; }
  const std::shared_ptr<const Plan>& shared_plan() const { return plan_; }
  Workspace& workspace() { return workspace_; }
  Dispatcher& dispatcher() { return dispatcher_; }
  const Buffer& buffer(TensorId tensor) const { return buffers_[tensor]; }

  // Says where one of the graph's inputs or outputs is for the coming run.
  void attach(TensorId tensor, const std::byte* data);
  // The same on the device that is its Location's `far_end`.
  void attach(TensorId tensor, const DeviceCopy& copy) { buffers_[tensor] = copy.buffer(); }
  // The same for a cache. Tasks are bound to a device's memory, so other memory means new ones.
  void attach(const Cache& cache, const Loan& loan);
  // For an OpenPlan, which replaces steps and constants between runs.
  void unbind(size_t step);
  void attach_if_constant(TensorId tensor);
  // Makes the Tasks that are missing, once all is attached.
  void bind_missing();

  void run_step(size_t step, Crew& crew, Observer* observer);
  void run_strand(size_t strand, Crew& crew, Observer* observer);

 private:
  void bind_step(size_t index);

  std::shared_ptr<const Plan> plan_;
  Workspace& workspace_;
  Buffers buffers_;
  IdVector<TensorId, std::vector<TensorId>> views_;  // of each root outside the arenas, itself too
  std::map<size_t, std::weak_ptr<const Memory>> loans_;  // by the cache's input
  bool has_missing_ = true;
  std::vector<std::unique_ptr<Task>> tasks_;
  Dispatcher dispatcher_;
};

}  // namespace plait
