// This program exports OpenCL's functions, so the plug-in's calls pass through here to the loader.
#pragma once

#include <climits>
#include <functional>
#include <string>

#include "support/fault.h"

namespace plait::test {

struct OpenclCalls {
  // A call that it strikes gives CL_OUT_OF_RESOURCES. A lasting one is a lost device.
  Fault fault;
  int builds_left = INT_MAX;
  bool passes_for_gpu = false;
  // Strings that the device reports in place of its own, if they are not empty.
  std::string profile;
  std::string extensions;
  // If set, the largest work-group that a kernel allows, by the options that it was built with.
  std::function<size_t(const std::string& options)> kernel_group_limit;
  std::atomic<int> flushes = 0;
  std::atomic<size_t> bytes_transferred = 0;  // in either direction

  // Buffers, kernels, queues and events that have not been released.
  std::atomic<int> objects = 0;
  // Whether a transfer has been enqueued that nobody has waited for.
  static bool is_transferring();
};

OpenclCalls& opencl_calls();

}  // namespace plait::test
