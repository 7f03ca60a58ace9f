#include "base/thread_pool.h"

#include <unistd.h>

#include "base/format.h"
#include "base/roster.h"

namespace plait {

// A pool's part in a Roster, and the Team that it has borrowed for the run in progress.
class ThreadPool::Workers {
 public:
  explicit Workers(int threads) : roster_(Roster::shared(threads)) {}

  pid_t process() const { return process_; }
  void begin_run() { loan_ = &roster_->lend(); }
  Team& team() const { return loan_->team; }
  void end_run() { loan_->give_back(); }

 private:
  const pid_t process_ = getpid();
  std::shared_ptr<Roster> roster_;
  Roster::Entry* loan_ = nullptr;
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
  try {
    if (!workers_ || workers_->process() != process) {
      abandon_workers_after_fork();
      workers_ = std::make_unique<Workers>(threads_);
    }
    workers_->begin_run();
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
  const bool shareable = count > 1 && count <= Team::kMostTasks;
  if (shareable && pool_ != nullptr && workers_ == nullptr) workers_ = pool_->borrow();
  if (shareable && workers_ != nullptr) {
    workers_->team().run(count, task, cancellation);
  } else {
    for (size_t index = 0; index < count && !cancellation.is_due(); ++index) task(index, 0);
  }
  cancellation.throw_if_due();
}

}  // namespace plait
