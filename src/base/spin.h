// Waiting for something that usually happens within microseconds, sooner than a sleep would end.
#pragma once

#include <chrono>
#include <thread>

namespace plait {

inline void relax_core() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// How long a wait lasts, and after how much of that it offers its core to any thread that is ready
// to run there. That may be the very one that it waits for.
struct Patience {
  std::chrono::microseconds total;
  std::chrono::microseconds before_yielding = total;
};

// Returns whether `done()` became true in about that time.
template <class Predicate>
bool spin_until(Patience patience, const Predicate& done) {
  constexpr int kPollsPerClockRead = 64;
  std::chrono::steady_clock::time_point start;
  for (bool first = true;; first = false) {
    for (int poll = 0; poll < kPollsPerClockRead; ++poll) {
      if (done()) return true;
      relax_core();
    }
    const auto now = std::chrono::steady_clock::now();
    if (first) start = now;
    if (now - start >= patience.total) return false;
    if (now - start >= patience.before_yielding) std::this_thread::yield();
  }
}

}  // namespace plait
