// Builds programs when they are first wanted, and keeps them: in memory for as long as the
// back end is open, and as the driver's binaries on disk.
#pragma once

#include <map>
#include <mutex>

#include "backends/gpu/device.h"
#include "base/disk_cache.h"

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

class Programs {
 public:
  explicit Programs(const Device& device) : device_(device) {}

  std::shared_ptr<const Program> get(const Variant& variant, const DiskCache& disk);

 private:
  const Device& device_;
  std::mutex mutex_;
  std::map<Variant, std::shared_ptr<const Program>> built_;
};

}  // namespace plait::gpu
