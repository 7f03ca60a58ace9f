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

// What it passes for.
struct PaperGpu {
  gpu::Capabilities capabilities{.api = "paper",
                                 .description = "a GPU on paper",
                                 .compute_units = 64,
                                 .largest_group = 1024,
                                 .local_bytes = 48 << 10};
  std::string_view prelude;
  // If set, it makes each program's binary, on any thread, and sees those that come from the cache.
  std::function<std::string(const gpu::Source& source, bool is_cached)> compile;
};

// The tally outlives it.
std::shared_ptr<const Backend> paper_backend(Tally& tally, const PluginSettings& settings = {},
                                             const PaperGpu& gpu = {});

}  // namespace plait::test
