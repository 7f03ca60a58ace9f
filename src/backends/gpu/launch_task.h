// The one kind of Task on a GPU: a step's launches, prepared when the step was bound.
#pragma once

#include "backends/gpu/device.h"
#include "backends/step.h"

namespace plait::gpu {

class DeviceQueue;

class LaunchTask final : public Task {
 public:
  enum class Kind : uint8_t { step, fallible_step, upload, download };

  // No other Task of the queue ever has this `number`.
  LaunchTask(DeviceQueue& queue, uint64_t number, std::vector<std::unique_ptr<Command>> commands,
             Kind kind)
      : queue_(queue), number_(number), commands_(std::move(commands)), kind_(kind) {}

  void run(Crew& crew) override;
  // Whether one of its kernels may set the error flag.
  bool may_fail() const { return kind_ == Kind::fallible_step; }
  bool is_download() const { return kind_ == Kind::download; }
  bool is_step() const { return kind_ <= Kind::fallible_step; }

  // Enqueues several Tasks as one recording. The first step among them keeps it, and so it goes
  // when its Plan is unbound. It is made again if any Task of the series is not the one that it
  // was.
  static void enqueue(std::span<LaunchTask* const> series, Stream& stream);

 private:
  void record(std::span<LaunchTask* const> series, Stream& stream);

  DeviceQueue& queue_;
  uint64_t number_;
  std::vector<std::unique_ptr<Command>> commands_;
  Kind kind_;
  std::unique_ptr<Command> recording_;
  std::vector<uint64_t> recorded_;  // the numbers of the Tasks in it
};

}  // namespace plait::gpu
