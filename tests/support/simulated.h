// Back ends for testing the core: the reference kernels, behind any kind of memory and layout.
//
// Each really keeps its tensors as it says, so a missing transfer or wait gives wrong results.
#pragma once

#include <chrono>

#include "backends/backend.h"

namespace plait::test {

struct Simulation {
  std::string name;
  // `own` pads the last axis to a multiple of four.
  Layout layout = Layout::nhwc;
  // A device has memory of its own, and does nothing at all until the host waits for it.
  bool is_device = false;
  // How long a device takes over each operation. It sleeps, and so needs no core.
  std::chrono::microseconds operation_time{0};
  size_t* bus_bytes = nullptr;  // if given, each upload and download adds to it
};

std::shared_ptr<const Backend> simulate(Simulation simulation);

inline auto simulated_device(std::string name) {
  return simulate({.name = std::move(name), .is_device = true});
}

Backends backends_of(const std::vector<std::shared_ptr<const Backend>>& list);

}  // namespace plait::test
