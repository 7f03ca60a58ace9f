// What a Session holds of the back ends: a queue for each, and an arena for each memory space.
//
// Nothing in an arena outlives the run of one Plan, so all of a Session's Plans share them.
#pragma once

#include "base/function_ref.h"
#include "execute/observer.h"
#include "plan/plan.h"

namespace plait {

class Workspace {
 public:
  Workspace(const Backends& backends, const MemoryBudget& memory);

  const MemoryBudget& memory() const { return memory_; }

  // Opened on first use.
  Queue& queue(BackendId backend);
  // Waits for every queue, also after one has failed, and then throws the first failure.
  void finish_all();

  // Makes the arenas large enough. If that moves one, which voids every earlier binding, it calls
  // `rebind` before it lets the old memory go.
  void make_room_for(const Plan& plan, FunctionRef<void()> rebind);
  Buffer arena(SpaceId space, size_t offset) const;

  // The one thing here that any thread may touch.
  void set_cancelled(bool cancelled) { cancelled_.store(cancelled, std::memory_order_relaxed); }
  void set_deadline(std::optional<Clock::time_point> deadline) { deadline_ = deadline; }
  void stop_if_cancelled() const {
    if (cancelled_.load(std::memory_order_relaxed))
      fail(ErrorCode::cancelled, "the run was cancelled");
    if (deadline_ && Clock::now() >= *deadline_)
      fail(ErrorCode::cancelled, "the run missed its deadline");
  }

 private:
  struct Arena {
    std::unique_ptr<Memory> memory;
    size_t bytes = 0;
    Charge charge;
  };

  const Backends& backends_;
  const MemoryBudget& memory_;
  IdVector<BackendId, std::unique_ptr<Queue>> queues_;
  IdVector<SpaceId, Arena> arenas_;
  std::atomic<bool> cancelled_ = false;
  std::optional<Clock::time_point> deadline_;
};

}  // namespace plait
