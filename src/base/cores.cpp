#include "base/cores.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>

#include "base/arithmetic.h"

namespace plait {
namespace {

// An unlimited quota reads "max" or -1.
std::optional<int> quota_in(const std::string& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<int64_t>(divide_up(quota, period), CPU_SETSIZE));
}

}  // namespace

std::optional<int> cgroup_cores(const std::string& root) {
  std::optional<int> cores;
  std::ifstream memberships(root + "/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {  // id:controllers:/group/path
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    const bool unified = controllers.empty();
    if (!unified && format(",{},", controllers).find(",cpu,") == std::string::npos) continue;

    const std::string mount = root + (unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    std::string group = line.substr(second + 1) + "/";
    for (size_t slash = 0; (slash = group.rfind('/')) != std::string::npos;) {
      group.resize(slash);
      if (const auto quota = quota_in(mount + group)) {
        cores = std::min(cores.value_or(*quota), *quota);
      }
    }
  }
  return cores;
}

int usable_cores() {
  cpu_set_t mask;
  const bool has_mask = sched_getaffinity(0, sizeof mask, &mask) == 0;
  const int cores = has_mask ? CPU_COUNT(&mask) : static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
  return std::max(1, std::min(cores, cgroup_cores("").value_or(cores)));
}

}  // namespace plait
