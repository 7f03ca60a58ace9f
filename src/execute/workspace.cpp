#include "execute/workspace.h"

namespace plait {

Workspace::Workspace(const Backends& backends) : backends_(backends), queues_(backends.size()) {}

Queue& Workspace::queue(BackendId backend) {
  if (!queues_[backend]) queues_[backend] = backends_[backend]->open_queue();
  return *queues_[backend];
}

bool Workspace::make_room_for(const Plan& plan) {
  if (plan.arena_bytes <= arena_bytes_) return false;
  arena_ = Queue().allocate(plan.arena_bytes);
  arena_bytes_ = plan.arena_bytes;
  return true;
}

Buffer Workspace::arena(size_t offset) const {
  return arena_ ? Buffer{arena_->host() + offset, arena_.get(), offset} : Buffer{};
}

}  // namespace plait
