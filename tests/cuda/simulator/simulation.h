// A stand-in for NVIDIA's driver and NVRTC, which runs the real kernels on the host.
//
// It is as awkward as CUDA is allowed to be. Work waits until somebody waits for it, a graph's
// nodes run in the latest order that its edges allow, new memory holds NaN, and an asynchronous
// copy arrives no sooner than it must.
#pragma once

#include <cstddef>
#include <cstdint>

namespace plait::test {

// The card, which a test may change before it opens the back end, and a tally of what it has done.
struct Simulation {
  int architecture = 90;
  int driver_version = 13000;
  int multiprocessors = 8;
  bool is_integrated = false;
  size_t memory_bytes = SIZE_MAX;
  bool fails_launches = false;

  int launches = 0;  // outside graphs
  int copies = 0;
  int instantiations = 0;
  int patches = 0;
  int replays = 0;
  int early_edges = 0;
  size_t widest_fork = 0;  // the most nodes of a graph that were ready at once
};

}  // namespace plait::test

// The real driver has no such symbol.
extern "C" [[gnu::visibility("default")]] plait::test::Simulation* plait_simulation();
