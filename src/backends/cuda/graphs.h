// Recordings, as CUDA graphs. An edge joins two launches only where one touches what the other
// writes, so branches run side by side.
//
// Instantiating a graph takes far longer than a run. So one that is no longer wanted is kept for a
// while, and serves a later recording of the same kernels in the same arrangement: only the sizes
// and addresses that differ are patched. That is all that a new length costs.
#pragma once

#include "backends/cuda/module.h"

namespace plait::cuda {

class Graphs {
 public:
  // With `starts_early`, a launch begins while those before it run, and waits in its BEGIN().
  Graphs(Handle context, Handle stream, bool starts_early);
  ~Graphs();

  // The result must not outlive this.
  std::unique_ptr<gpu::Command> record(std::span<const PreparedLaunch* const> launches);

 private:
  struct Graph;
  class Recording;

  std::unique_ptr<Graph> take_or_make(std::span<const PreparedLaunch* const> launches);
  void instantiate(Graph& graph, std::span<const PreparedLaunch* const> launches) const;
  static void patch(Graph& graph, std::span<const PreparedLaunch* const> launches);
  void retire(std::unique_ptr<Graph> graph) noexcept;

  Handle context_;
  Handle stream_;
  bool starts_early_;
  std::array<std::unique_ptr<Graph>, 8> retired_;  // the latest first
};

}  // namespace plait::cuda
