// How the Sessions of one Program share its memory limit.
//
// A Session keeps its bound Plans and its arenas, and the Program its recent Plans, only to save
// time. So a Session that is refused memory takes a turn: it waits until the others are idle or
// between two stages, holds them there, evicts all that, and tries its stage again.
//
// This is a readers-writer lock in which each reader has a flag of its own, so that runs write to
// nothing that they share. Every wait can be cancelled.
#pragma once

#include <unistd.h>

#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

#include "base/cancellation.h"
#include "base/function_ref.h"

namespace plait {

class Tenant;

// The Program's part.
class Tenancy {
 private:
  friend class Tenant;

  // The process in which a Tenant has the turn, or 0, so that a child ignores its parent's turn.
  std::atomic<pid_t> turn_ = 0;
  std::mutex mutex_;  // guards the list
  std::vector<Tenant*> tenants_;
};

// A Session's part.
class Tenant {
 public:
  // `evict(is_idle)` gives up the Session's working memory. It is called on any thread, while the
  // Session is between two runs or, if it is not idle, between two stages.
  Tenant(Tenancy& tenancy, const Cancellation& cancellation, std::function<void(bool)> evict);
  Tenant(const Tenant&) = delete;
  Tenant& operator=(const Tenant&) = delete;
  ~Tenant();

  // While it lives, the Session is in a run.
  class Stay {
   public:
    explicit Stay(Tenant& tenant);
    Stay(const Stay&) = delete;
    Stay& operator=(const Stay&) = delete;
    ~Stay();

   private:
    Tenant& tenant_;
  };

  // These two are for between the stages of a run.
  void give_way() {
    if (is_turn_taken()) resume();
  }
  // Evicts every Session, this one too, and calls `work` before any other goes on.
  void take_turn(FunctionRef<void()> work);

 private:
  bool is_turn_taken() const {
    const pid_t process = tenancy_.turn_;
    return process != 0 && process == getpid();
  }
  void resume();
  bool try_to_evict_all();
  void wait_until(FunctionRef<bool()> done) const;

  Tenancy& tenancy_;
  const Cancellation& cancellation_;
  std::function<void(bool)> evict_;
  const pid_t process_ = getpid();
  std::atomic<bool> is_in_run_ = false;
  std::atomic<bool> is_working_ = false;  // in a run, and not waiting between its stages
};

}  // namespace plait
