// The device as compiling uses it: its programs, and a queue for packing weights and timing
// kernels.
#pragma once

#include "backends/opencl/launches.h"

namespace plait::opencl {

class Workshop {
 public:
  explicit Workshop(std::shared_ptr<const Device> device)
      : device_(std::move(device)), programs_(*device_) {}

  const Device& device() const { return *device_; }

  // Whether, once built, its kernels allow work-groups as large as it asks for.
  bool fits(const Variant& variant, const DiskCache& disk);
  // One that does not fit is built again with smaller groups and teams, which a tiling cannot bear.
  Kernel kernel(Variant variant, const char* name, const DiskCache& disk);

  // Runs the launches that `record` adds, on memory of the caller's, and waits for them.
  void run(FunctionRef<void(Launches&)> record);
  // The microseconds of one pass through the steps, among many that follow each other without a
  // wait. They get memory of their own, whose content must not matter.
  double time(const Steps& steps, const Graph& graph);

 private:
  DeviceQueue& queue();

  std::shared_ptr<const Device> device_;
  Programs programs_;
  std::mutex mutex_;
  std::optional<DeviceQueue> queue_;
};

}  // namespace plait::opencl
