// Which cores this process may use, and how many of them are worth a thread.
#pragma once

#include <sched.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace plait {

// As Linux numbers them, ascending.
using Cores = std::vector<int>;

// The calling thread's affinity mask.
Cores allowed_cores();

// From a list such as "0,4-7". Throws invalid_argument if it is malformed, or names a core that is
// not allowed.
Cores parse_cores(std::string_view list);

// `cores` without the slowest class, if that is far behind the fastest: a loop shared with a little
// core waits for it. `root` stands for "/", here and below.
Cores big_cores(const Cores& cores, const std::string& root);

// The tightest CPU quota on this process's cgroup (version 1 or 2) and its ancestors, rounded up to
// whole cores.
std::optional<int> cgroup_cores(const std::string& root);

// One for each core that is named or, if none is, for each big one; fewer under a CPU quota.
int default_threads(const Cores& named);

// While it lives, the calling thread runs on these cores alone, as will any thread that it starts.
// With no cores it does nothing.
class Confinement {
 public:
  explicit Confinement(const Cores& cores);
  Confinement(const Confinement&) = delete;
  Confinement& operator=(const Confinement&) = delete;
  ~Confinement();

 private:
  std::optional<cpu_set_t> before_;
};

}  // namespace plait
