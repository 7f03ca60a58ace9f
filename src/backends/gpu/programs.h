// Builds programs when they are first wanted, and keeps them: in memory for as long as the
// back end is open, and as the driver's binaries on disk.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "backends/gpu/device.h"
#include "base/disk_cache.h"
#include "base/progress.h"

namespace plait::gpu {

// One file of kernels/, as it is built for one type. Models share those that have no `shapes`.
struct Variant {
  std::string_view file;
  bool quantized = false;
  int team = 1;                  // see kernels/common.cl
  std::string_view shares = "";  // the files that go before it, with spaces between
  std::string definitions;       // such as " -DSIDE=3"
  int group = 0;                 // the size of its work-groups, unless it is the device's usual one
  std::string shapes;            // lines of source that go first

  int group_on(const Capabilities& device) const { return group > 0 ? group : device.group_size(); }
  auto operator<=>(const Variant&) const = default;
};

// Such as " -DX_TYPE=kF16". Nothing for the usual types: see kernels/storage.cl.
std::string type_definition(const char* macro, DType dtype);

class Programs {
 public:
  Programs(std::shared_ptr<const Device> device, Progress progress)
      : device_(std::move(device)), progress_(std::move(progress)) {}

  std::shared_ptr<Build> get(const Variant& variant, const DiskCache& disk);
  // Makes all that have been asked for since the last call, on every core.
  void build_all();

 private:
  std::unique_ptr<Program> load_or_compile(const Variant& variant, const DiskCache& disk);

  std::shared_ptr<const Device> device_;
  Progress progress_;
  std::atomic<size_t> compiled_ = 0;
  std::mutex mutex_;
  std::map<Variant, std::shared_ptr<Build>> builds_;
  std::vector<std::shared_ptr<Build>> pending_;
};

}  // namespace plait::gpu
