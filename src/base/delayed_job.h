// Work that nobody waits for. It is done on a thread of its own, once it has not been asked for
// during a pause, and at the latest when it is destroyed. The thread exists only until then.
//
// One thread at a time may call the methods. A child of fork() must neither use nor destroy it.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

namespace plait {

class DelayedJob {
 public:
  using Clock = std::chrono::steady_clock;

  // `work` must not throw.
  DelayedJob(Clock::duration pause, std::function<void()> work)
      : pause_(pause), work_(std::move(work)) {}
  DelayedJob(const DelayedJob&) = delete;
  DelayedJob& operator=(const DelayedJob&) = delete;
  ~DelayedJob() { finish(); }

  void request();
  // Returns once all requests have been met.
  void finish();

 private:
  void start();
  void serve();

  Clock::duration pause_;
  std::function<void()> work_;
  std::mutex mutex_;
  std::condition_variable hurry_;
  std::optional<Clock::time_point> due_;
  bool is_serving_ = false;
  std::thread thread_;
};

}  // namespace plait
