// Where Linux keeps the limits that a container puts on this process.
#pragma once

#include <string>
#include <vector>

namespace plait {

// Those of the process's cgroup (version 1 or 2) and of its ancestors, for a controller such as
// "cpu". `root` stands for "/".
std::vector<std::string> cgroup_folders(const std::string& root, const std::string& controller);

}  // namespace plait
