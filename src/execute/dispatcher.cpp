#include "execute/dispatcher.h"

#include <functional>

namespace plait {

Dispatcher::Dispatcher(const std::vector<Strand>& strands)
    : strands_(strands), waiting_(strands.size()) {
  for (const Strand& strand : strands) {
    while (!ready_.contains(strand.lane)) ready_.add({});
    ready_[strand.lane].push_back(0);  // only to make room
  }
}

void Dispatcher::restart() {
  for (std::vector<size_t>& heap : ready_) heap.clear();
  remaining_ = strands_.size();
  for (size_t strand = 0; strand < strands_.size(); ++strand) {
    waiting_[strand] = strands_[strand].predecessors;
    if (waiting_[strand] == 0) release(strand);
  }
}

bool Dispatcher::is_less_urgent(size_t a, size_t b) const {
  return std::pair(strands_[a].urgency, b) < std::pair(strands_[b].urgency, a);
}

void Dispatcher::release(size_t strand) {
  std::vector<size_t>& heap = ready_[strands_[strand].lane];
  heap.push_back(strand);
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
  const size_t strand = best->back();
  best->pop_back();
  return strand;
}

void Dispatcher::complete(size_t strand) {
  --remaining_;
  for (const size_t next : strands_[strand].successors) {
    if (--waiting_[next] == 0) release(next);
  }
}

}  // namespace plait
