#include "base/disk_cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "base/error.h"
#include "base/file.h"

namespace plait {
namespace {

// Makes the folder, and keeps other writers out of it. The kernel lets go if the process dies.
class FolderLock {
 public:
  explicit FolderLock(const std::string& folder) {
    for (size_t end = 0; end != std::string::npos;) {
      end = folder.find('/', end + 1);
      mkdir(folder.substr(0, end).c_str(), 0700);
    }
    descriptor_ = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    held_ = descriptor_ >= 0 && flock(descriptor_, LOCK_EX) == 0;
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  bool held() const { return held_; }

 private:
  int descriptor_;
  bool held_;
};

}  // namespace

std::string DiskCache::default_folder() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string(value != nullptr ? value : "");
  };
  if (const std::string cache = variable("XDG_CACHE_HOME"); !cache.empty()) return cache + "/plait";
  const std::string home = variable("HOME");
  return home.empty() ? "" : home + "/.cache/plait";
}

std::optional<std::string> DiskCache::read(const std::string& name) const {
  const std::string path = folder_ + "/" + name;
  struct stat status {};
  if (folder_.empty() || stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  try {
    return std::string(map_file(path).text());
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool DiskCache::write(const std::string& name, std::string_view content) const {
  return update(name, [&](const std::string& /*old*/) { return std::string(content); });
}

bool DiskCache::update(const std::string& name,
                       FunctionRef<std::string(const std::string&)> revise) const {
  if (folder_.empty()) return false;
  const FolderLock lock(folder_);
  if (!lock.held()) return false;
  const std::string draft = folder_ + "/draft";
  const std::string content = revise(read(name).value_or(""));
  try {
    write_file(draft, content);
  } catch (const Error&) {
    unlink(draft.c_str());
    return false;
  }
  return std::rename(draft.c_str(), (folder_ + "/" + name).c_str()) == 0;
}

}  // namespace plait
