#include "base/team.h"

#include <pthread.h>
#include <sched.h>

#include <exception>

#include "base/arithmetic.h"

namespace plait {
namespace {

// Longer than the gap between two runs that follow each other, and than a wake-up takes.
constexpr std::chrono::microseconds kPatience{200};
// Within a run another loop is all but sure to come, though maybe after one slow task.
constexpr std::chrono::microseconds kPatienceWithinRun{3000};
// Longer than most gaps between two loops, so that yielding seldom delays the next.
constexpr std::chrono::microseconds kWorkersSpinWithoutYielding{50};

// Linux often starts or wakes a thread on its waker's core, above all in a virtual machine, whose
// idle cores look taken. The two then take turns for many milliseconds. This moves the thread off
// that core, and leaves it as free to move as it was.
void move_off_core(pthread_t thread, int core) {
  cpu_set_t allowed;
  if (core < 0 || core >= CPU_SETSIZE ||
      pthread_getaffinity_np(thread, sizeof allowed, &allowed) != 0)
    return;
  cpu_set_t others = allowed;
  CPU_CLR(core, &others);
  if (pthread_setaffinity_np(thread, sizeof others, &others) == 0) {
    pthread_setaffinity_np(thread, sizeof allowed, &allowed);
  }
}

// A store would take the cache line from all who read it, even if it changed nothing.
template <class T>
void store_if_new(std::atomic<T>& word, T value) {
  if (word.load(std::memory_order_relaxed) != value) word.store(value, std::memory_order_relaxed);
}

}  // namespace

void Team::Share::assign(uint32_t loop, uint64_t begin, uint64_t end) {
  range_.store(uint64_t{loop} << 63 | begin << 32 | end, std::memory_order_release);
}

std::optional<uint32_t> Team::Share::claim(uint32_t loop, bool from_front) {
  uint64_t range = range_.load(std::memory_order_relaxed);
  for (;;) {
    const auto begin = static_cast<uint32_t>(range >> 32 & kMostTasks);
    const auto end = static_cast<uint32_t>(range);
    if (begin == end || range >> 63 != loop % 2) return std::nullopt;
    const uint64_t rest = from_front ? range + (uint64_t{1} << 32) : range - 1;
    if (range_.compare_exchange_weak(range, rest, std::memory_order_acquire)) {
      return from_front ? begin : end - 1;
    }
  }
}

Team::Team(int threads) : is_crowded_(threads > std::ssize(allowed_cores())), shares_(threads) {
  threads_.reserve(threads);
  try {
    for (int thread = 1; thread < threads; ++thread) {
      threads_.emplace_back([this, thread] { serve(thread); });
      move_off_core(threads_.back().native_handle(), sched_getcpu());
    }
  } catch (const std::exception&) {
    // The process is out of threads or memory. Those that started steal the others' shares.
  }
}

Team::~Team() {
  stopping_ = true;
  posted_.advance();
  for (std::thread& thread : threads_) thread.join();
}

void Team::run(size_t count, const Crew::Task& task, const Cancellation& cancellation) {
  const uint32_t loop = posted_.count() + 1;
  store_if_new(in_run_, true);
  store_if_new(poster_core_, sched_getcpu());
  task_ = &task;
  cancellation_ = &cancellation;
  fegetmode(&float_mode_);
  unfinished_.store(count, std::memory_order_relaxed);
  // Rounding up gives the poster a share of any loop.
  const auto bound = [&](size_t thread) { return divide_up(count * thread, shares_.size()); };
  for (size_t i = 0; i < shares_.size(); ++i) shares_[i].assign(loop, bound(i), bound(i + 1));
  posted_.advance();
  work(loop, 0);
  const auto finished = [&] { return unfinished_.load(std::memory_order_acquire) == 0; };
  while (!spin_until(patience(kPatience, kPatience), finished)) std::this_thread::yield();
}

// With more threads than cores, one that spins is sure to keep another from its work.
Patience Team::patience(std::chrono::microseconds total,
                        std::chrono::microseconds before_yielding) const {
  return {total, is_crowded_ ? std::chrono::microseconds::zero() : before_yielding};
}

void Team::serve(int thread) {
  for (;;) {
    const uint32_t loop = posted_.count();
    if (stopping_) return;
    if (const int core = sched_getcpu(); core == poster_core_.load(std::memory_order_relaxed)) {
      move_off_core(pthread_self(), core);
    }
    work(loop, thread);
    spin_until(patience(kPatienceWithinRun, kWorkersSpinWithoutYielding),
               [&] { return posted_.count() != loop || !in_run_.load(std::memory_order_relaxed); });
    posted_.wait_past(loop, patience(kPatience, kWorkersSpinWithoutYielding));
  }
}

// Tasks are reported before the search for more, so that the loop's end does not wait for a search.
// A worker that had no task of its own would only snatch one whose owner is about to start it.
void Team::work(uint32_t loop, int thread) {
  for (size_t distance = 0; distance < shares_.size(); ++distance) {
    const size_t done = drain(loop, (thread + distance) % shares_.size(), thread);
    if (done == 0 && distance == 0 && thread != 0) return;
    if (done > 0 && unfinished_.fetch_sub(done, std::memory_order_release) == done) return;
  }
}

// Returns how many tasks it took. `task_` is read only after a claim, which proves that its loop is
// still waiting.
size_t Team::drain(uint32_t loop, size_t owner, int thread) {
  size_t done = 0;
  for (; const auto index = shares_[owner].claim(loop, owner == thread); ++done) {
    if (done == 0 && thread != 0) fesetmode(&float_mode_);
    if (!cancellation_->is_due()) (*task_)(*index, thread);
  }
  return done;
}

}  // namespace plait
