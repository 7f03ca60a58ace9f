// A GPU that computes nothing. It keeps count of what the layer asks of it, and fails the test if a
// command leaves its allocation or reads bytes that no earlier one has said it writes.
#pragma once

#include "backends/gpu/gpu.h"

namespace plait::test {

struct Tally {
  int programs = 0;
  int recordings = 0;
  int replays = 0;
  std::vector<gpu::Launch> launches;  // as they are enqueued
};

// The tally outlives it.
std::shared_ptr<const Backend> paper_backend(Tally& tally,
                                             KernelSearch search = KernelSearch::recall);

}  // namespace plait::test
