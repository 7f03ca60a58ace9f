// Memory on an NVIDIA GPU that belongs to no Session, for a caller who has no CUDA runtime of its
// own.
#pragma once

#include <memory>
#include <optional>

#include "backends/queue.h"

namespace plait {

// Where some bytes start: on the GPU with that number, or else on the host.
struct Place {
  void* address = nullptr;
  std::optional<int> gpu;
};

std::unique_ptr<Memory> allocate_on_gpu(int gpu, size_t bytes);

// It starts after all the work that `stream` has been given, and returns once the bytes are there.
void copy_between(const Place& from, const Place& to, size_t bytes, void* stream = nullptr);

}  // namespace plait
