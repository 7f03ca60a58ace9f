#include "execute/dispatcher.h"

#include <functional>

namespace plait {

Dispatcher::Dispatcher(const std::vector<Chain>& chains)
    : chains_(chains), waiting_(chains.size()) {
  for (const Chain& chain : chains) {
    while (!ready_.contains(chain.lane)) ready_.add({});
    ready_[chain.lane].push_back(0);  // only to make room
  }
}

void Dispatcher::restart() {
  for (std::vector<size_t>& heap : ready_) heap.clear();
  remaining_ = chains_.size();
  for (size_t chain = 0; chain < chains_.size(); ++chain) {
    waiting_[chain] = chains_[chain].predecessors;
    if (waiting_[chain] == 0) release(chain);
  }
}

bool Dispatcher::is_less_urgent(size_t a, size_t b) const {
  return std::pair(chains_[a].urgency, b) < std::pair(chains_[b].urgency, a);
}

void Dispatcher::release(size_t chain) {
  std::vector<size_t>& heap = ready_[chains_[chain].lane];
  heap.push_back(chain);
  std::ranges::push_heap(heap, std::bind_front(&Dispatcher::is_less_urgent, this));
}

std::optional<size_t> Dispatcher::take(std::optional<BackendId> lane) {
  std::vector<size_t>* best = nullptr;
  for (const BackendId id : ready_.ids()) {
    if (ready_[id].empty() || id != lane.value_or(id)) continue;
    if (best == nullptr || is_less_urgent(best->front(), ready_[id].front())) best = &ready_[id];
  }
  if (best == nullptr) return std::nullopt;
  std::ranges::pop_heap(*best, std::bind_front(&Dispatcher::is_less_urgent, this));
  const size_t chain = best->back();
  best->pop_back();
  return chain;
}

void Dispatcher::complete(size_t chain) {
  --remaining_;
  for (const size_t next : chains_[chain].successors) {
    if (--waiting_[next] == 0) release(next);
  }
}

}  // namespace plait
