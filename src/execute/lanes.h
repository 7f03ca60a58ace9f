// The parallel executor: a lane for each back end, all drawing on one dispatcher.
//
// The calling thread serves one lane, a host back end's if there is one. The others have threads
// that start when a Plan first needs them, sleep when idle, and last as long as the Session.
#pragma once

#include <exception>
#include <mutex>
#include <thread>

#include "base/signal.h"
#include "execute/bound_plan.h"

namespace plait {

class Lanes final : Observer {
 public:
  Lanes(const Backends& backends, ThreadPool& pool);
  ~Lanes() override;

  pid_t process() const { return process_; }
  // Returns, or throws the first failure, once no lane is at work.
  void run(BoundPlan& bound, Observer* observer);

 private:
  struct Lane {
    bool uses_host_cores = false;
    Signal work;
    std::thread thread;
  };

  void start_threads(const Plan& plan);
  // Runs the lane's strands until `should_leave()`.
  void serve(BackendId lane, Signal& work, FunctionRef<bool()> should_leave);
  void run_strand(size_t index, std::unique_lock<std::mutex>& lock);
  // Calls `work` without the lock, and keeps the run's first failure.
  void attempt(std::unique_lock<std::mutex>& lock, FunctionRef<void()> work);
  bool is_over() const;
  void wake_those_with_work();
  void step_ran(const Plan& plan, const PlannedStep& step, Clock::time_point start,
                Clock::time_point end) override;

  const pid_t process_ = getpid();
  ThreadPool& pool_;
  std::vector<Lane> lanes_;
  Signal callers_work_;
  std::mutex observer_mutex_;

  std::mutex mutex_;            // guards all below, and the dispatcher
  BoundPlan* bound_ = nullptr;  // null between runs
  Observer* observer_ = nullptr;
  BackendId callers_lane_{};
  size_t at_work_ = 0;
  std::exception_ptr failure_;
  bool stopping_ = false;
};

}  // namespace plait
