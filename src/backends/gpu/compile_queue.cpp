#include "backends/gpu/compile_queue.h"

#include <bit>
#include <chrono>

namespace plait::gpu {
namespace {

double quickest_pass(const std::vector<std::unique_ptr<Task>>& tasks, Queue& queue) {
  constexpr double kBatchMicroseconds = 600;
  Crew alone;
  // The first batch of a size is slow, as it is being recorded.
  const auto quickest_in = [&](int batches, int passes) {
    double quickest = std::numeric_limits<double>::infinity();
    for (int batch = 0; batch < batches; ++batch) {
      const auto start = std::chrono::steady_clock::now();
      queue.record_or_replay([&] {
        for (int pass = 0; pass < passes; ++pass) {
          for (const auto& task : tasks) task->run(alone);
        }
      });
      queue.finish();
      const std::chrono::duration<double, std::micro> time =
          std::chrono::steady_clock::now() - start;
      quickest = std::min(quickest, time.count() / passes);
    }
    return quickest;
  };
  const double once = quickest_in(2, 1);
  if (once > kBatchMicroseconds) return once;
  return quickest_in(3, static_cast<int>(std::min(kBatchMicroseconds / once, 100.0)));
}

bool allows_groups(Build& build, const Variant& variant, const Capabilities& device) {
  return device.builds_to_fit || variant.group_on(device) <= build.program().largest_group();
}

}  // namespace

bool CompileQueue::fits(const Variant& variant, const DiskCache& disk) {
  return allows_groups(*programs_.get(variant, disk), variant, device_->capabilities());
}

Kernel CompileQueue::kernel(Variant variant, const char* name, const DiskCache& disk) {
  for (;;) {
    const std::shared_ptr<Build> build = programs_.get(variant, disk);
    if (allows_groups(*build, variant, device_->capabilities()))
      return {build, name, variant.team, variant.group_on(device_->capabilities())};
    variant.group = static_cast<int>(std::bit_floor<unsigned>(build->program().largest_group()));
    variant.team = std::min(variant.team, variant.group);
  }
}

DeviceQueue& CompileQueue::queue() {
  if (!queue_) queue_.emplace(device_, DeviceQueue::Transfers{});
  return *queue_;
}

void CompileQueue::run(FunctionRef<void(LaunchList&)> list) {
  const std::lock_guard lock(mutex_);
  const Buffers none;
  LaunchList launches(Frame(none, {}), queue());
  list(launches);
  const std::unique_ptr<Task> task = launches.make_task();
  Crew alone;
  task->run(alone);
  queue().finish();
}

double CompileQueue::time(const Steps& steps, const Graph& graph) {
  build_all();
  const std::lock_guard lock(mutex_);
  std::vector<std::unique_ptr<Memory>> memory;
  const auto make_buffer = [&](size_t bytes) {
    return Buffer{.memory = memory.emplace_back(queue().allocate(bytes)).get()};
  };
  const auto make_zeros = [&](size_t bytes) {
    const Buffer buffer = make_buffer(bytes);
    const std::vector<std::byte> zeros(bytes);
    queue().upload({.dtype = DType::u8, .shape = {std::ssize(zeros)}}, zeros.data(), buffer);
    queue().finish();
    return buffer;
  };
  Buffers buffers(graph.tensors.size());
  std::vector<std::unique_ptr<Task>> tasks;
  for (const auto& step : steps) {
    for (const auto* operands : {&step->info.inputs, &step->info.outputs}) {
      for (const TensorId id : *operands) {
        if (id == kAbsent || graph.tensors[id].is_constant()) continue;
        if (buffers[id].memory == nullptr) buffers[id] = make_zeros(graph.tensors[id].bytes());
      }
    }
    tasks.push_back(step->bind({buffers, make_buffer(step->info.scratch_bytes)}, queue()));
  }
  return quickest_pass(tasks, queue());
}

}  // namespace plait::gpu
