// This program exports OpenCL's functions, so the plug-in's calls pass through here to the loader.
#pragma once

#include <climits>

#include "support/fault.h"

namespace plait::test {

struct OpenclCalls {
  // A call that it strikes gives CL_OUT_OF_RESOURCES. A lasting one is a lost device.
  Fault fault;
  int builds_left = INT_MAX;
  bool passes_for_gpu = false;

  // Buffers, kernels, queues and events that have not been released.
  std::atomic<int> objects = 0;
  // Whether a transfer has been enqueued that nobody has waited for.
  static bool is_transferring();
};

OpenclCalls& opencl_calls();

}  // namespace plait::test
