#include "base/roster.h"

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>

#include <mutex>
#include <utility>

namespace plait {
namespace {

Roster* first_roster = nullptr;
std::mutex rosters_mutex;
// A child of fork() must not inherit the lock from a thread that it lacks.
[[maybe_unused]] const int kForkWaitsForRosters = pthread_atfork(
    [] { rosters_mutex.lock(); }, [] { rosters_mutex.unlock(); }, [] { rosters_mutex.unlock(); });

}  // namespace

bool Roster::Entry::try_to_borrow() {
  if (is_lent.exchange(true, std::memory_order_acquire)) return false;
  last_borrower.store(std::this_thread::get_id(), std::memory_order_relaxed);
  return true;
}

void Roster::Entry::give_back() {
  team.end_run();
  is_lent.store(false, std::memory_order_release);
}

Roster::Heritage Roster::Heritage::of_caller() {
  return {getpid(), allowed_cores(), sched_getscheduler(0), getpriority(PRIO_PROCESS, 0)};
}

std::shared_ptr<Roster> Roster::shared(int threads) {
  const Heritage heritage = Heritage::of_caller();
  const std::scoped_lock lock(rosters_mutex);
  for (Roster* listed = first_roster; listed != nullptr; listed = listed->next_) {
    if (listed->threads_ != threads || listed->heritage_ != heritage) continue;
    if (auto living = listed->weak_from_this().lock()) return living;
  }
  auto roster = std::make_shared<Roster>(threads, heritage);
  roster->next_ = std::exchange(first_roster, roster.get());
  return roster;
}

Roster::~Roster() {
  {
    const std::scoped_lock lock(rosters_mutex);
    Roster** link = &first_roster;
    while (*link != nullptr && *link != this) link = &(*link)->next_;
    if (*link == this) *link = next_;
  }
  for (const Entry* entry = latest_; entry != nullptr;) delete std::exchange(entry, entry->earlier);
}

// Callers that run side by side each keep to one Team, whose cores hold their weights.
Roster::Entry& Roster::lend() {
  for (const bool any : {false, true}) {
    for (Entry* entry = latest_; entry != nullptr; entry = entry->earlier) {
      if ((any || entry->last_borrower == std::this_thread::get_id()) && entry->try_to_borrow())
        return *entry;
    }
  }
  return add_team();
}

Roster::Entry& Roster::add_team() {
  const Confinement inherited(heritage_.cores);
  auto* const entry = new Entry(threads_);
  while (!latest_.compare_exchange_weak(entry->earlier, entry)) {
  }
  return *entry;
}

}  // namespace plait
