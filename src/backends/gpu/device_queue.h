// A Session's queue on a GPU: a Stream, with staging memory and the kernels' error flag.
//
// Only `wait` and `finish` block, unless transfers overflow the staging memory, or an upload reads
// what a download has yet to deliver.
#pragma once

#include <map>
#include <optional>

#include "backends/gpu/error_flag.h"
#include "backends/gpu/launch_task.h"
#include "backends/gpu/staging.h"

namespace plait::gpu {

class DeviceQueue final : public Queue {
 public:
  struct Transfers {
    bool are_staged = false;  // or else they go straight between the host's arrays and the arena
    // That of kernels/transfer.cl, if small ones are to be launches, and so part of a recording.
    std::optional<Kernel> kernel;
  };

  DeviceQueue(std::shared_ptr<const Device> device, Transfers transfers);

  std::unique_ptr<Memory> allocate(size_t bytes) override;
  std::unique_ptr<Memory> borrow(void* address, size_t bytes) override;
  void follow(void* stream) override;
  void upload(const Tensor& tensor, const std::byte* from, const Buffer& to) override;
  void download(const Tensor& tensor, const Buffer& from, std::byte* to) override;
  void copy(const Tensor& tensor, const Buffer& from, const Buffer& to) override;
  void finish() override;
  Event mark() override;
  void wait(Event event) override;
  void record_or_replay(FunctionRef<void()> enqueue) override;

  ErrorFlag& error_flag() { return error_flag_; }
  std::unique_ptr<LaunchTask> make_task(std::span<const Launch> launches, LaunchTask::Kind kind);
  // For the Tasks that it has made.
  void run(LaunchTask& task);

 private:
  Event next_event() const { return Event{static_cast<uint64_t>(signalled_) + 1}; }
  void submit_held_tasks();
  void signal_transfers();
  Staging& staging_for(size_t bytes);
  bool is_launched(size_t transfer_bytes) const;
  void launch_transfer(Address from, Address to, size_t bytes, LaunchTask::Kind kind);

  std::shared_ptr<const Device> device_;
  ErrorFlag error_flag_;  // outlives the stream, which may still be writing to it
  std::unique_ptr<Stream> stream_;
  Transfers transfers_;
  std::optional<Staging> staging_;
  // By their ends and sizes, which are the same in every run of a Plan.
  std::map<std::tuple<Address, Address, size_t>, std::unique_ptr<LaunchTask>> transfer_tasks_;

  // Within `record_or_replay`, Tasks are held back until something else is asked of the queue.
  bool holds_tasks_ = false;
  std::vector<LaunchTask*> held_;
  uint64_t tasks_made_ = 0;

  // An event costs the driver a command, so a series of transfers gets one, and only if work
  // follows.
  bool has_unsignalled_transfers_ = false;
  Event signalled_{};
  Event passed_{};
};

}  // namespace plait::gpu
