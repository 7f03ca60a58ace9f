#include "base/thread_pool.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <exception>
#include <optional>
#include <thread>
#include <vector>

#include "base/format.h"
#include "base/memory.h"
#include "base/signal.h"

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

// The indices that one thread has yet to start. Both ends share a word, so one exchange claims one.
class alignas(kAlignment) Share {
 public:
  void assign(uint64_t begin, uint64_t end) {
    range_.store(begin << 32 | end, std::memory_order_release);
  }

  std::optional<uint32_t> claim(bool from_front) {
    uint64_t range = range_.load(std::memory_order_relaxed);
    for (;;) {
      const auto begin = static_cast<uint32_t>(range >> 32);
      const auto end = static_cast<uint32_t>(range);
      if (begin == end) return std::nullopt;
      const uint64_t rest = from_front ? range + (uint64_t{1} << 32) : range - 1;
      if (range_.compare_exchange_weak(range, rest, std::memory_order_acquire)) {
        return from_front ? begin : end - 1;
      }
    }
  }

 private:
  std::atomic<uint64_t> range_ = 0;
};

}  // namespace

class ThreadPool::Workers {
 public:
  explicit Workers(int count) : is_crowded_(count > std::ssize(allowed_cores())), shares_(count) {
    threads_.reserve(count);
    try {
      for (int thread = 1; thread < count; ++thread) {
        threads_.emplace_back([this, thread] { serve(thread); });
        move_off_core(threads_.back().native_handle(), sched_getcpu());
      }
    } catch (const std::exception&) {
      // The process is out of threads or memory. Those that started steal the others' shares.
    }
  }

  ~Workers() {
    stopping_ = true;
    posted_.advance();
    for (std::thread& thread : threads_) thread.join();
  }

  pid_t process() const { return process_; }
  void end_run() { in_run_.store(false, std::memory_order_relaxed); }

  void run(size_t count, const Crew::Task& task, const Cancellation& cancellation) {
    task_ = &task;
    cancellation_ = &cancellation;
    in_run_.store(true, std::memory_order_relaxed);
    poster_core_.store(sched_getcpu(), std::memory_order_relaxed);
    unfinished_.store(count, std::memory_order_relaxed);
    for (size_t i = 0; i < shares_.size(); ++i) {
      shares_[i].assign(count * i / shares_.size(), count * (i + 1) / shares_.size());
    }
    posted_.advance();
    work(0);
    const auto finished = [&] { return unfinished_.load(std::memory_order_acquire) == 0; };
    while (!spin_until(patience(kPatience, kPatience), finished)) std::this_thread::yield();
  }

 private:
  // With more threads than cores, one that spins is sure to keep another from its work.
  Patience patience(std::chrono::microseconds total,
                    std::chrono::microseconds before_yielding = kWorkersSpinWithoutYielding) const {
    return {total, is_crowded_ ? std::chrono::microseconds::zero() : before_yielding};
  }

  void serve(int thread) {
    for (;;) {
      const uint32_t seen = posted_.count();
      if (stopping_) return;
      if (const int core = sched_getcpu(); core == poster_core_.load(std::memory_order_relaxed)) {
        move_off_core(pthread_self(), core);
      }
      work(thread);
      spin_until(patience(kPatienceWithinRun), [&] {
        return posted_.count() != seen || !in_run_.load(std::memory_order_relaxed);
      });
      posted_.wait_past(seen, patience(kPatience));
    }
  }

  // `task_` is read only after a claim, which proves that its loop is still waiting.
  void work(int thread) {
    size_t done = 0;
    for (size_t distance = 0; distance < shares_.size(); ++distance) {
      Share& share = shares_[(thread + distance) % shares_.size()];
      for (; const auto index = share.claim(distance == 0); ++done) {
        if (!cancellation_->is_due()) (*task_)(*index, thread);
      }
    }
    if (done > 0) unfinished_.fetch_sub(done, std::memory_order_release);
  }

  const pid_t process_ = getpid();
  const bool is_crowded_;
  std::vector<Share> shares_;
  std::vector<std::thread> threads_;
  std::atomic<bool> stopping_ = false;
  alignas(kAlignment) Signal posted_;
  const Crew::Task* task_ = nullptr;
  const Cancellation* cancellation_ = nullptr;
  std::atomic<bool> in_run_ = false;
  std::atomic<int> poster_core_ = -1;
  alignas(kAlignment) std::atomic<size_t> unfinished_ = 0;
};

ThreadPool::ThreadPool(int threads, Cores cores) : threads_(threads), cores_(std::move(cores)) {}

ThreadPool::~ThreadPool() { abandon_workers_after_fork(); }

std::string ThreadPool::description() const {
  return format("{} threads{}{}", threads_, cores_.empty() ? "" : " on cores ", join(cores_));
}

// A child of fork() has the workers' memory but not their threads, which it could never join.
void ThreadPool::abandon_workers_after_fork() {
  if (workers_ && workers_->process() != getpid()) {
    [[maybe_unused]] const Workers* abandoned = workers_.release();
  }
}

ThreadPool::Workers* ThreadPool::borrow() {
  const pid_t process = getpid();
  if (borrower_.exchange(process, std::memory_order_acquire) == process) return nullptr;
  if (workers_ && workers_->process() == process) return workers_.get();
  try {
    abandon_workers_after_fork();
    workers_ = std::make_unique<Workers>(threads_);
  } catch (...) {
    borrower_.store(0, std::memory_order_release);
    throw;
  }
  return workers_.get();
}

Crew::~Crew() {
  if (workers_ == nullptr) return;
  workers_->end_run();
  pool_->borrower_.store(0, std::memory_order_release);
}

void Crew::for_each(size_t count, Task task, const Cancellation& cancellation) {
  const bool shareable = count > 1 && count <= UINT32_MAX;
  if (shareable && pool_ != nullptr && workers_ == nullptr) workers_ = pool_->borrow();
  if (shareable && workers_ != nullptr) {
    workers_->run(count, task, cancellation);
  } else {
    for (size_t index = 0; index < count && !cancellation.is_due(); ++index) task(index, 0);
  }
  cancellation.throw_if_due();
}

}  // namespace plait
