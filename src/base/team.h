// Worker threads, and how they share out a loop with the thread that posts it.
//
// Each thread starts on its own contiguous share, so it meets the same rows of the image from layer
// to layer, and steals from the others' ends when done. A loop waits for its tasks, not for the
// workers: one that is asleep or descheduled costs only its help.
#pragma once

#include <cfenv>
#include <optional>
#include <thread>
#include <vector>

#include "base/memory.h"
#include "base/signal.h"
#include "base/thread_pool.h"

namespace plait {

// One caller at a time may use it.
class Team {
 public:
  static constexpr size_t kMostTasks = (size_t{1} << 31) - 1;

  // `threads` counts the caller, which is thread 0.
  explicit Team(int threads);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  void run(size_t count, const Crew::Task& task, const Cancellation& cancellation);
  // No loop follows at once, so the workers may soon sleep.
  void end_run() { in_run_.store(false, std::memory_order_relaxed); }

 private:
  // The indices that one thread has yet to start. Both ends share a word, so one exchange claims
  // one. So does the parity of the loop's number: a thread that is still looking for the last
  // loop's tasks must not steal the next one's before it has begun its own.
  class alignas(kAlignment) Share {
   public:
    void assign(uint32_t loop, uint64_t begin, uint64_t end);
    std::optional<uint32_t> claim(uint32_t loop, bool from_front);

   private:
    std::atomic<uint64_t> range_ = 0;
  };

  Patience patience(std::chrono::microseconds total,
                    std::chrono::microseconds before_yielding) const;
  void serve(int thread);
  void work(uint32_t loop, int thread);
  size_t drain(uint32_t loop, size_t owner, int thread);

  const bool is_crowded_;
  std::vector<Share> shares_;
  std::vector<std::thread> threads_;
  std::atomic<bool> stopping_ = false;
  alignas(kAlignment) std::atomic<bool> in_run_ = false;
  std::atomic<int> poster_core_ = -1;
  alignas(kAlignment) Signal posted_;  // counts the loops
  const Crew::Task* task_ = nullptr;
  const Cancellation* cancellation_ = nullptr;
  femode_t float_mode_{};  // the poster's, or a result would depend on who took which task
  alignas(kAlignment) std::atomic<size_t> unfinished_ = 0;
};

}  // namespace plait
