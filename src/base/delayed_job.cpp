#include "base/delayed_job.h"

#include <csignal>

namespace plait {

void DelayedJob::request() {
  const std::lock_guard lock(mutex_);
  due_ = Clock::now() + pause_;
  if (!is_serving_) start();
}

void DelayedJob::finish() {
  std::unique_lock lock(mutex_);
  if (due_) due_ = Clock::now();
  lock.unlock();
  hurry_.notify_one();
  thread_.joinable() ? thread_.join() : serve();
}

// With all signals blocked, so that it takes none of the program's.
void DelayedJob::start() {
  if (thread_.joinable()) thread_.join();
  sigset_t all;
  sigset_t callers;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &callers);
  try {
    thread_ = std::thread([this] { serve(); });
    is_serving_ = true;
  } catch (const std::exception&) {
    is_serving_ = false;  // which leaves the work to `finish`
  }
  pthread_sigmask(SIG_SETMASK, &callers, nullptr);
}

void DelayedJob::serve() {
  std::unique_lock lock(mutex_);
  while (due_) {
    if (const Clock::time_point due = *due_; Clock::now() < due) {
      hurry_.wait_until(lock, due);
      continue;
    }
    due_.reset();
    lock.unlock();
    work_();
    lock.lock();
  }
  is_serving_ = false;
}

}  // namespace plait
