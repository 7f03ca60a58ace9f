// Waiting for something that usually happens within microseconds, sooner than a sleep would end.
#pragma once

#include <chrono>

namespace plait {

inline void relax_core() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Returns whether `done()` became true within about `patience`.
template <class Predicate>
bool spin_until(std::chrono::microseconds patience, const Predicate& done) {
  constexpr int kPollsPerClockRead = 64;
  std::chrono::steady_clock::time_point deadline;
  for (bool first = true;; first = false) {
    for (int poll = 0; poll < kPollsPerClockRead; ++poll) {
      if (done()) return true;
      relax_core();
    }
    const auto now = std::chrono::steady_clock::now();
    if (first) deadline = now + patience;
    if (now >= deadline) return false;
  }
}

}  // namespace plait
