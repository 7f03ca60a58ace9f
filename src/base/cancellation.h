// Whether a run should end early, because someone has asked or because its deadline has passed.
//
// The work itself looks: between stages and steps, between the tasks of a Crew, and in plain loops
// through a Poll. Whoever sees that it is due throws, and leaves the outputs half written.
#pragma once

#include <atomic>
#include <chrono>
#include <optional>

#include "base/error.h"

namespace plait {

class Cancellation {
 public:
  using Deadline = std::optional<std::chrono::steady_clock::time_point>;

  // From any thread, or from a signal handler.
  void request() { is_requested_.store(true, std::memory_order_relaxed); }

  // These two are for between runs. So within a run, what is due stays due.
  void withdraw() { is_requested_.store(false, std::memory_order_relaxed); }
  void set_deadline(Deadline deadline) { deadline_ = deadline; }

  bool is_due() const {
    return is_requested() || (deadline_ && std::chrono::steady_clock::now() >= *deadline_);
  }
  void throw_if_due() const {
    if (!is_due()) return;
    fail(ErrorCode::cancelled, "the run {}",
         is_requested() ? "was cancelled" : "missed its deadline");
  }

 private:
  bool is_requested() const { return is_requested_.load(std::memory_order_relaxed); }

  std::atomic<bool> is_requested_ = false;
  Deadline deadline_;
};

// For work outside any run.
inline constexpr Cancellation kNeverCancelled{};

// Cheap enough to call for every element, since only one call in many looks.
class Poll {
 public:
  explicit Poll(const Cancellation& cancellation) : cancellation_(cancellation) {}

  void operator()() const {
    if (calls_++ % kCallsPerLook == 0) [[unlikely]]
      look();
  }

 private:
  static constexpr unsigned kCallsPerLook = 128;

  [[gnu::noinline]] void look() const { cancellation_.throw_if_due(); }

  const Cancellation& cancellation_;
  mutable unsigned calls_ = 0;
};

}  // namespace plait
