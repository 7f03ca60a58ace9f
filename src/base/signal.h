// Sleeping until a word changes.
//
// std::atomic::wait would do, but libstdc++ keeps its waiters in a process-wide table that a
// plug-in's hidden copy of the library would not share.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstdint>

#include "base/spin.h"

namespace plait {

// A counter that threads wait on. Advancing it costs a system call only if one of them sleeps.
class Signal {
 public:
  uint32_t count() const { return count_.load(); }

  void advance() {
    count_.fetch_add(1);
    if (sleepers_.load() > 0) syscall(SYS_futex, &count_, FUTEX_WAKE_PRIVATE, INT_MAX);
  }

  // Returns once the count differs from `seen`: by spinning for `patience`, then by sleeping.
  void wait_past(uint32_t seen, Patience patience) {
    if (spin_until(patience, [&] { return count() != seen; })) return;
    sleepers_.fetch_add(1);
    while (count() == seen) syscall(SYS_futex, &count_, FUTEX_WAIT_PRIVATE, seen, nullptr);
    sleepers_.fetch_sub(1);
  }

 private:
  std::atomic<uint32_t> count_ = 0;
  std::atomic<uint32_t> sleepers_ = 0;
};

}  // namespace plait
