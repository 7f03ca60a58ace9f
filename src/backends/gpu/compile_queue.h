// What compiling needs of the device: its programs, and a queue on which to pack weights and time
// kernels. All of a back end's threads share it.
#pragma once

#include "backends/gpu/launch_list.h"
#include "backends/gpu/programs.h"

namespace plait::gpu {

class CompileQueue {
 public:
  CompileQueue(std::shared_ptr<const Device> device, const Progress& progress)
      : device_(std::move(device)), programs_(device_, progress) {}

  const Device& device() const { return *device_; }

  // Whether the variant's kernels allow work-groups of the size that it asks for. On some devices
  // it must be built to find out.
  bool fits(const Variant& variant, const DiskCache& disk);
  // A variant that does not fit is built again with smaller groups and teams. A kernel that works
  // at one size only, as a tiled one does, must therefore ask `fits` first.
  Kernel kernel(Variant variant, const char* name, const DiskCache& disk);
  // See Programs::build_all.
  void build_all() { programs_.build_all(); }

  // Runs the launches that `list` adds, on memory of the caller's, and waits for them.
  void run(FunctionRef<void(LaunchList&)> list);
  // The microseconds that the steps take when they run many times over with no wait between. They
  // run on zeros, which overflow nothing, so their time must not depend on the values.
  double time(const Steps& steps, const Graph& graph);

 private:
  DeviceQueue& queue();

  std::shared_ptr<const Device> device_;
  Programs programs_;
  std::mutex mutex_;
  std::optional<DeviceQueue> queue_;
};

}  // namespace plait::gpu
