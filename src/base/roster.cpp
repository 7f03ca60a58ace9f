#include "base/roster.h"

#include <pthread.h>
#include <unistd.h>

#include <mutex>
#include <utility>

namespace plait {
namespace {

struct Listing {
  pid_t process;
  int threads;
  Cores cores;
  std::weak_ptr<Roster> roster;
};

// A child of fork() must not inherit the lock from a thread that it lacks.
std::mutex listings_mutex;
[[maybe_unused]] const int kForkWaitsForListings =
    pthread_atfork([] { listings_mutex.lock(); }, [] { listings_mutex.unlock(); },
                   [] { listings_mutex.unlock(); });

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

std::shared_ptr<Roster> Roster::shared(int threads) {
  const Cores cores = allowed_cores();
  const std::scoped_lock lock(listings_mutex);
  static auto& listings = *new std::vector<Listing>;  // a run may outlast the static objects
  std::erase_if(listings, [](const Listing& listing) { return listing.roster.expired(); });
  for (const Listing& listing : listings) {
    if (listing.process != getpid() || listing.threads != threads || listing.cores != cores)
      continue;
    if (auto roster = listing.roster.lock()) return roster;
  }
  auto roster = std::make_shared<Roster>(threads, cores);
  listings.push_back({getpid(), threads, cores, roster});
  return roster;
}

Roster::~Roster() {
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
  const Confinement inherited(cores_);
  auto* const entry = new Entry(threads_);
  while (!latest_.compare_exchange_weak(entry->earlier, entry)) {
  }
  return *entry;
}

}  // namespace plait
