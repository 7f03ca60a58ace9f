#include "base/cores.h"

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <numeric>

#include "base/arithmetic.h"
#include "base/cgroup.h"
#include "base/text.h"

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

// Linux rates the fastest core 1024. Zero if it does not say.
int capacity_of(int core, const std::string& root) {
  int capacity = 0;
  std::ifstream(format("{}/sys/devices/system/cpu/cpu{}/cpu_capacity", root, core)) >> capacity;
  return capacity;
}

}  // namespace

Cores allowed_cores() {
  cpu_set_t mask;
  Cores cores;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) {
    cores.resize(std::clamp<int64_t>(sysconf(_SC_NPROCESSORS_ONLN), 1, CPU_SETSIZE));
    std::iota(cores.begin(), cores.end(), 0);
    return cores;
  }
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &mask)) cores.push_back(core);
  }
  return cores;
}

Cores parse_cores(std::string_view list) {
  constexpr const char* kExpected = "expected a list of cores such as 0,4-7";
  const Cores allowed = allowed_cores();
  Cores cores;
  for (const std::string_view range : split(list, ",")) {
    const size_t dash = range.find('-');
    const auto first = parse_integer(range.substr(0, dash));
    const auto last =
        dash == std::string_view::npos ? first : parse_integer(range.substr(dash + 1));
    if (!first || !last || *last < *first) fail(ErrorCode::invalid_argument, "{}", kExpected);
    for (int64_t core = *first; core <= *last; ++core) {
      if (!std::ranges::binary_search(allowed, core)) {
        fail(ErrorCode::invalid_argument, "this process may not use core {}; it has {}", core,
             join(allowed));
      }
      cores.push_back(static_cast<int>(core));
    }
  }
  if (cores.empty()) fail(ErrorCode::invalid_argument, "{}", kExpected);
  std::ranges::sort(cores);
  cores.erase(std::unique(cores.begin(), cores.end()), cores.end());
  return cores;
}

Cores big_cores(const Cores& cores, const std::string& root) {
  // Cores of one design that differ only in their clock stay above this.
  constexpr int kLittlePercent = 75;
  // Little cores of one design may be rated a little apart, from one cluster to the next.
  constexpr int kSameClassPercent = 115;
  std::vector<int> capacities;
  for (const int core : cores) {
    capacities.push_back(capacity_of(core, root));
    if (capacities.back() <= 0) return cores;
  }
  if (cores.empty()) return cores;
  const auto [slowest, fastest] = std::ranges::minmax(capacities);
  if (int64_t{slowest} * 100 > int64_t{fastest} * kLittlePercent) return cores;
  Cores big;
  for (size_t i = 0; i < cores.size(); ++i) {
    if (int64_t{capacities[i]} * 100 > int64_t{slowest} * kSameClassPercent)
      big.push_back(cores[i]);
  }
  return big;
}

std::optional<int> cgroup_cores(const std::string& root) {
  std::optional<int> cores;
  for (const std::string& folder : cgroup_folders(root, "cpu")) {
    if (const auto quota = quota_in(folder)) cores = std::min(cores.value_or(*quota), *quota);
  }
  return cores;
}

int default_threads(const Cores& named) {
  const auto cores =
      static_cast<int>((named.empty() ? big_cores(allowed_cores(), "") : named).size());
  return std::max(1, std::min(cores, cgroup_cores("").value_or(cores)));
}

Confinement::Confinement(const Cores& cores) {
  if (cores.empty()) return;
  cpu_set_t wanted{};
  for (const int core : cores) CPU_SET(core, &wanted);
  cpu_set_t before;
  if (sched_getaffinity(0, sizeof before, &before) != 0 || CPU_EQUAL(&before, &wanted)) return;
  // It fails if the cores have gone offline, and then any others will do.
  if (sched_setaffinity(0, sizeof wanted, &wanted) == 0) before_ = before;
}

Confinement::~Confinement() {
  if (before_) sched_setaffinity(0, sizeof *before_, &*before_);
}

}  // namespace plait
