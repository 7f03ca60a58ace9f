// Which method each product gets: one that tuning stored, or else the best by estimate.
#pragma once

#include <map>

#include "backends/gpu/products/methods.h"
#include "backends/plugin.h"

namespace plait::gpu {

class Choices {
 public:
  // Gives a method's microseconds, and may throw.
  using Timer = FunctionRef<double(const Method&)>;

  // Says whether the driver allows a method. It always allows one without a tiling. Each answer
  // costs a build, so few methods are asked about.
  using Filter = FunctionRef<bool(const Method&)>;

  // The device and the cache outlive it.
  Choices(const Capabilities& device, KernelSearch search, const DiskCache& disk);

  Method choose(const Problem& problem, Filter is_allowed, Timer time);

 private:
  std::optional<Method> recall(const std::string& key, std::span<const Method> methods);
  // Reads the file on first use, since many partitions have no product.
  std::map<std::string, std::string>& names();
  void store(const std::string& key, const Method& method);

  const Capabilities& device_;
  KernelSearch search_;
  const DiskCache& disk_;
  std::string file_;
  std::string title_;  // the file's first line, up to its version
  std::optional<std::map<std::string, std::string>> names_;  // of methods, by their problems' keys
};

}  // namespace plait::gpu
