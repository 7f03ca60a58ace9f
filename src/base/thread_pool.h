// Lasting worker threads, tuned for the hundred short parallel loops that make up one run.
//
// A run borrows a Team (team.h) as a Crew, one run of a pool at a time. Its first parallel loop
// wakes the workers, which then spin between loops and fall asleep soon after the run. A thread
// that spins yields its core after a while, or at once if there are more threads than cores.
//
// A pool owns no threads. It is a right to so many of them, which it shares with the process's
// other pools of that size on the same cores (roster.h).
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <memory>

#include "base/cancellation.h"
#include "base/cores.h"
#include "base/function_ref.h"

namespace plait {

class ThreadPool {
 public:
  // `threads` counts the calling thread. The others start when a loop first needs them. If `cores`
  // are named, the workers stay on them, and so does the caller while it has a Crew.
  explicit ThreadPool(int threads, Cores cores = {});
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int threads() const { return threads_; }
  const Cores& cores() const { return cores_; }
  // Such as "2 threads on cores 4, 5". Measurements are stored under it.
  std::string description() const;

 private:
  friend class Crew;
  class Workers;

  // Null if another crew has them.
  Workers* borrow();
  void abandon_workers_after_fork();

  int threads_;
  Cores cores_;
  std::atomic<pid_t> borrower_ = 0;  // the process, so that a child ignores its parent's loan
  std::unique_ptr<Workers> workers_;
};

// The threads that one run may use: the pool's if it is free, otherwise the caller alone.
class Crew {
 public:
  // `thread` is below the pool's thread count, and no two running tasks share it.
  using Task = FunctionRef<void(size_t index, int thread)>;

  // These two are the caller alone.
  Crew() = default;
  explicit Crew(const Cancellation& cancellation) : cancellation_(cancellation) {}
  explicit Crew(ThreadPool& pool, const Cancellation& cancellation = kNeverCancelled)
      : cancellation_(cancellation),
        confinement_(pool.cores()),
        pool_(pool.threads() > 1 ? &pool : nullptr) {}
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew();

  // Calls `task` once for each index below `count`, in any order. Tasks must not throw.
  // Once the run is cancelled it starts no more of them, and throws when those in progress are
  // done.
  void for_each(size_t count, Task task) { for_each(count, task, cancellation_); }
  // The same, heeding another Cancellation than the run's.
  void for_each(size_t count, Task task, const Cancellation& cancellation);

  const Cancellation& cancellation() const { return cancellation_; }

 private:
  const Cancellation& cancellation_ = kNeverCancelled;
  Confinement confinement_{Cores()};
  ThreadPool* pool_ = nullptr;
  ThreadPool::Workers* workers_ = nullptr;
};

}  // namespace plait
