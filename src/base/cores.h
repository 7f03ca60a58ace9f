// How many cores this process may really use.
#pragma once

#include <optional>
#include <string>

namespace plait {

// The affinity mask's count, lowered to the container's CPU quota if there is one.
int usable_cores();

// The tightest CPU quota on this process's cgroup (version 1 or 2) and its ancestors, rounded up to
// whole cores. `root` stands for "/".
std::optional<int> cgroup_cores(const std::string& root);

}  // namespace plait
