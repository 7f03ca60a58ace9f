#include "backends/gpu/launch_task.h"

#include "backends/gpu/device_queue.h"

namespace plait::gpu {

void LaunchTask::run(Crew& /*crew*/) { queue_.run(*this); }

void LaunchTask::enqueue(std::span<LaunchTask* const> series, Stream& stream) {
  const auto step = std::ranges::find_if(series, &LaunchTask::is_step);
  // A profile runs each Task alone, and must not cost the other runs their recording.
  if (series.size() == 1 || step == series.end()) {
    for (const LaunchTask* task : series) {
      for (const auto& command : task->commands_) command->enqueue();
    }
    return;
  }
  LaunchTask& first = **step;
  if (!std::ranges::equal(series, first.recorded_, {}, &LaunchTask::number_)) {
    first.record(series, stream);
  }
  first.recording_->enqueue();
}

void LaunchTask::record(std::span<LaunchTask* const> series, Stream& stream) {
  std::vector<Command*> commands;
  std::vector<uint64_t> numbers;
  for (const LaunchTask* task : series) {
    for (const auto& command : task->commands_) commands.push_back(command.get());
    numbers.push_back(task->number_);
  }
  recorded_.clear();
  recording_.reset();  // first, so that the device may make the new one out of it
  recording_ = stream.record(std::move(commands));
  recorded_ = std::move(numbers);
}

}  // namespace plait::gpu
