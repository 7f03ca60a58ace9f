// Cuts work into tasks for the thread pool.
#pragma once

#include <algorithm>

#include "base/arithmetic.h"
#include "base/thread_pool.h"

namespace plait::cpu {

// A run can be cancelled only between tasks, so none should take much longer than this, even on
// one thread. It is some hundredths of a second, beside which starting a task costs nothing.
inline constexpr int64_t kMostCyclesPerTask = 30'000'000;

// How many tasks work of about this many cycles deserves. One, if handing it over and moving its
// data between caches would cost more than it saves; else a few for each thread, to even out.
inline int64_t task_count(int64_t cycles, int threads) {
  constexpr int64_t kCyclesPerTask = 3000;
  constexpr int64_t kTasksPerThread = 6;
  // Once a loop is shared, a thread that is left out would have its rows fetched by another.
  constexpr int64_t kCyclesPerThread = kCyclesPerTask / 4;
  const int64_t worthwhile = cycles / kCyclesPerTask;
  if (threads == 1 || worthwhile < 2) return 1;
  if (worthwhile < threads) return std::min<int64_t>(cycles / kCyclesPerThread, threads);
  return std::min(worthwhile / threads, kTasksPerThread) * threads;
}

// Whether the threads are likely to have shared the product that wrote an image by its channels,
// and not by its rows. They do where the weights are much larger than the image.
inline bool is_shared_by_channels(int64_t pixels, int64_t channels) {
  return channels > 4 * pixels;
}

// Equal, contiguous ranges of some items.
class Split {
 public:
  // Beyond one for each thread, there are at most `most_tasks`, unless they would be too long.
  Split(int64_t items, int64_t cycles, int threads, int64_t most_tasks = INT64_MAX)
      : items_(items) {
    const int64_t for_threads =
        std::min(task_count(cycles, threads), std::max<int64_t>(most_tasks / threads, 1) * threads);
    const int64_t for_cancelling = round_up<int64_t>(cycles / kMostCyclesPerTask, threads);
    tasks_ = std::min(items, std::max(for_threads, for_cancelling));
  }

  int64_t most_items() const { return divide_up(items_, tasks_); }

  // Whether scratch is needed for every thread or for one.
  bool is_parallel() const { return tasks_ > 1; }

  // Calls `work(begin, end, thread)`.
  template <class Work>
  void run(Crew& crew, const Work& work) const {
    crew.for_each(tasks_, [&](size_t task, int thread) {
      const auto index = static_cast<int64_t>(task);
      work(items_ * index / tasks_, items_ * (index + 1) / tasks_, thread);
    });
  }

 private:
  int64_t items_;
  int64_t tasks_;
};

}  // namespace plait::cpu
