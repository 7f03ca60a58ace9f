// What a Session holds of the back ends: a queue for each, and the arena.
//
// Nothing in the arena outlives the run of one Plan, so all of a Session's Plans share it.
#pragma once

#include "plan/plan.h"

namespace plait {

class Workspace {
 public:
  explicit Workspace(const Backends& backends);

  // Opened on first use.
  Queue& queue(BackendId backend);

  // Makes the arena large enough. Returns whether it moved, which voids every earlier binding.
  bool make_room_for(const Plan& plan);
  Buffer arena(size_t offset) const;

 private:
  const Backends& backends_;
  IdVector<BackendId, std::unique_ptr<Queue>> queues_;
  std::unique_ptr<Memory> arena_;
  size_t arena_bytes_ = 0;
};

}  // namespace plait
