// The Teams that all thread pools of one size, cores and priority share within a process.
//
// Pools that take turns, as the models of a pipeline do, all get one Team, so no idle workers spin
// beside the busy ones. A further Team starts when a run first finds all of them lent, and lasts
// as long as the Roster. Lending takes no lock.
#pragma once

#include <unistd.h>

#include <memory>

#include "base/team.h"

namespace plait {

class Roster : public std::enable_shared_from_this<Roster> {
 public:
  struct Entry {
    explicit Entry(int threads) : team(threads) {}

    bool try_to_borrow();
    void give_back();

    Team team;
    std::atomic<bool> is_lent = true;
    std::atomic<std::thread::id> last_borrower = std::this_thread::get_id();
    Entry* earlier = nullptr;
  };

  // What new threads take from the one that starts them.
  struct Heritage {
    static Heritage of_caller();
    bool operator==(const Heritage&) const = default;

    pid_t process;
    Cores cores;
    int policy;
    int niceness;
  };

  // For the calling thread's heritage. It takes a lock. A child of fork() gets its own,
  // and must not drop its parent's, whose threads it could never join.
  static std::shared_ptr<Roster> shared(int threads);

  Roster(int threads, Heritage heritage) : threads_(threads), heritage_(std::move(heritage)) {}
  Roster(const Roster&) = delete;
  Roster& operator=(const Roster&) = delete;
  ~Roster();

  Entry& lend();

 private:
  Entry& add_team();

  int threads_;
  Heritage heritage_;
  std::atomic<Entry*> latest_ = nullptr;  // a list that only grows
  Roster* next_ = nullptr;                // in the list of all
};

}  // namespace plait
