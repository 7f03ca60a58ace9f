// The device as compiling uses it: its programs, and a queue for packing weights and timing
// kernels.
#pragma once

#include "backends/opencl/launches.h"
#include "backends/plugin.h"

namespace plait::opencl {

class Workshop {
 public:
  Workshop(std::shared_ptr<const Device> device, KernelSearch search)
      : device_(std::move(device)), search_(search), programs_(*device_) {}

  const Device& device() const { return *device_; }
  KernelSearch search() const { return search_; }

  Kernel kernel(const Variant& variant, const char* name, const DiskCache& disk);

  // Both run the launches that `record` adds, on memory of the caller's, and wait for them.
  void run(FunctionRef<void(Launches&)> record);
  // Returns the microseconds of one run among many that follow each other without a wait.
  double time(FunctionRef<void(Launches&)> record);

 private:
  void with_launches(FunctionRef<void(Launches&)> record, FunctionRef<void(Launches&)> use);

  std::shared_ptr<const Device> device_;
  KernelSearch search_;
  Programs programs_;
  std::mutex mutex_;
  std::optional<DeviceQueue> queue_;
};

}  // namespace plait::opencl
