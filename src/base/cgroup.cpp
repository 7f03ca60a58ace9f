#include "base/cgroup.h"

#include <fstream>

#include "base/format.h"

namespace plait {

std::vector<std::string> cgroup_folders(const std::string& root, const std::string& controller) {
  std::vector<std::string> folders;
  std::ifstream memberships(root + "/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {  // id:controllers:/group/path
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string listed = format(",{},", line.substr(first + 1, second - first - 1));
    const bool unified = listed == ",,";
    if (!unified && listed.find(format(",{},", controller)) == std::string::npos) continue;

    const std::string mount = format("{}/sys/fs/cgroup{}", root, unified ? "" : "/" + controller);
    std::string group = line.substr(second + 1) + "/";
    for (size_t slash = 0; (slash = group.rfind('/')) != std::string::npos;) {
      group.resize(slash);
      folders.push_back(mount + group);
    }
  }
  return folders;
}

}  // namespace plait
