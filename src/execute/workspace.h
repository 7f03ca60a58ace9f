// What a Session holds of the back ends: a queue for each, and an arena for each memory space.
//
// Nothing in an arena outlives the run of one Plan, so all of a Session's Plans share them.
#pragma once

#include "base/cancellation.h"
#include "base/function_ref.h"
#include "execute/observer.h"
#include "plan/plan.h"

namespace plait {

class Workspace {
 public:
  Workspace(const Backends& backends, const MemoryBudget& memory);

  const Backends& backends() const { return backends_; }
  const MemoryBudget& memory() const { return memory_; }

  // Opened on first use.
  Queue& queue(BackendId backend);
  // Waits for every queue, also after one has failed, and then throws the first failure.
  void finish_all();

  // Makes the arenas large enough. If that moves one, which voids every earlier binding, it calls
  // `rebind` before it lets the old memory go.
  void make_room_for(const Plan& plan, FunctionRef<void()> rebind);
  Buffer arena(SpaceId space, size_t offset) const;
  // Voids every binding.
  void free_arenas();

  Cancellation& cancellation() { return cancellation_; }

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
  Cancellation cancellation_;
};

}  // namespace plait
