// Lets one thread go from back end to back end without waiting at each change.
//
// Devices share nothing but the host's memory, and reach that only through transfers. So a step
// must wait only for another device's transfer that is in its way: a download into bytes that it
// touches, or an upload from bytes that it writes. Addresses are compared, and not tensors, because
// the memory plan gives a tensor's bytes to another as soon as its last step has been enqueued.
#pragma once

#include "execute/bound_plan.h"

namespace plait {

class TransfersInFlight {
 public:
  explicit TransfersInFlight(const Backends& backends);

  // Call `move_to` before a back end's steps, and the other two before and after each of them.
  void move_to(BackendId backend, Workspace& workspace);
  void clear_the_way(BoundPlan& bound, const PlannedStep& step);
  void note(const BoundPlan& bound, const PlannedStep& step);

  // For when every queue has finished. It keeps its memory, so a warm run allocates none.
  void forget();

 private:
  struct HostBytes {
    std::span<const std::byte> bytes;
    bool is_written;
  };

  struct Transfer {
    HostBytes end;
    std::optional<Event> event;  // it gets one when the thread leaves its back end
  };

  struct Lane {
    bool is_device = false;
    std::vector<Transfer> transfers;  // in the order given
  };

  void leave(BackendId backend, Queue& queue);
  void wait_for_users(const HostBytes& wanted, Workspace& workspace);

  const Backends& backends_;
  IdVector<BackendId, Lane> lanes_;
  std::optional<BackendId> current_;
};

}  // namespace plait
