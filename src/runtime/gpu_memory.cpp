#include "runtime/gpu_memory.h"

#include <unistd.h>

#include <cstring>
#include <map>
#include <mutex>

#include "runtime/backends.h"

namespace plait {
namespace {

struct GpuLine {
  std::shared_ptr<const Backend> backend;
  std::unique_ptr<Queue> queue;
};

// A queue is slow to open, so each GPU keeps one. They are never destroyed, since the driver may be
// gone by then. A child of fork() finds none, and is told why it cannot have one.
void with_queue_of(int gpu, FunctionRef<void(Queue&)> work) {
  static std::mutex mutex;
  static auto& lines = *new std::map<std::pair<pid_t, int>, GpuLine>;
  const std::lock_guard lock(mutex);
  GpuLine& line = lines[{getpid(), gpu}];
  if (!line.queue) {
    Options options;
    set_option(options, "cuda-device", std::to_string(gpu));
    line.backend = open_backend("cuda", options);
    line.queue = line.backend->open_queue();
  }
  work(*line.queue);
}

// Null for the host.
std::unique_ptr<Memory> borrowed(Queue& queue, const Place& place, size_t bytes) {
  if (!place.gpu) return nullptr;
  std::unique_ptr<Memory> memory = queue.borrow(place.address, bytes);
  if (!memory) fail(ErrorCode::invalid_argument, "the buffer is not on GPU {}", *place.gpu);
  return memory;
}

}  // namespace

std::unique_ptr<Memory> allocate_on_gpu(int gpu, size_t bytes) {
  std::unique_ptr<Memory> memory;
  with_queue_of(gpu, [&](Queue& queue) { memory = queue.allocate(std::max<size_t>(bytes, 1)); });
  return memory;
}

void copy_between(const Place& from, const Place& to, size_t bytes, void* stream) {
  if (bytes == 0 || from.address == to.address) return;
  if (!from.gpu && !to.gpu) return static_cast<void>(std::memmove(to.address, from.address, bytes));
  const Tensor all{.name = "a buffer", .dtype = DType::u8, .shape = {static_cast<int64_t>(bytes)}};
  with_queue_of(from.gpu.value_or(to.gpu.value_or(0)), [&](Queue& queue) {
    const std::unique_ptr<Memory> source = borrowed(queue, from, bytes);
    const std::unique_ptr<Memory> target = borrowed(queue, to, bytes);
    queue.follow(stream);
    if (!source) {
      queue.upload(all, static_cast<const std::byte*>(from.address), {.memory = target.get()});
    } else if (!target) {
      queue.download(all, {.memory = source.get()}, static_cast<std::byte*>(to.address));
    } else {
      queue.copy(all, {.memory = source.get()}, {.memory = target.get()});
    }
    queue.finish();
  });
}

}  // namespace plait
