#include "execute/workspace.h"

#include <exception>

namespace plait {

Workspace::Workspace(const Backends& backends, const MemoryBudget& memory)
    : backends_(backends),
      memory_(memory),
      queues_(backends.size()),
      arenas_(backends.size() + 1) {}

Queue& Workspace::queue(BackendId backend) {
  if (!queues_[backend]) queues_[backend] = backends_[backend]->open_queue();
  return *queues_[backend];
}

void Workspace::finish_all() {
  std::exception_ptr failure;
  for (const std::unique_ptr<Queue>& queue : queues_) {
    try {
      if (queue) queue->finish();
    } catch (...) {
      if (!failure) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

void Workspace::make_room_for(const Plan& plan, FunctionRef<void()> rebind) {
  IdVector<SpaceId, Arena> others(arenas_.size());  // so that a failed allocation changes nothing
  for (const SpaceId space : plan.arenas.ids()) {
    const size_t held = arenas_[space].bytes;
    if (plan.arenas[space] <= held) continue;
    Arena& larger = others[space];
    // With some to spare, or a sequence that grows by a token would move it in every run.
    larger.bytes = std::max(plan.arenas[space], round_up(held + held / 8, kAlignment));
    if (!memory_.has_room_for(larger.bytes - held)) larger.bytes = plan.arenas[space];
    // Only the growth counts, since the old arena goes before anything is written to the new one.
    larger.charge = memory_.charge(larger.bytes - held, "the arena");
    Queue host;
    larger.memory = (space == SpaceId::host ? host : queue(owner_of(space))).allocate(larger.bytes);
  }
  bool moved = false;
  for (const SpaceId space : others.ids()) {
    if (!others[space].memory) continue;
    others[space].charge.absorb(std::move(arenas_[space].charge));
    std::swap(others[space], arenas_[space]);
    moved = true;
  }
  if (moved) rebind();
}

void Workspace::free_arenas() {
  for (Arena& arena : arenas_) arena = {};
}

Buffer Workspace::arena(SpaceId space, size_t offset) const {
  Memory* memory = arenas_[space].memory.get();
  if (memory == nullptr) return {};
  return {memory->host() != nullptr ? memory->host() + offset : nullptr, memory, offset};
}

}  // namespace plait
