#include "base/disk_cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

namespace plait {
namespace {

class Descriptor {
 public:
  Descriptor(const std::string& path, int flags)
      : number_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }

 private:
  int number_;
};

const std::string& with_folders_made(const std::string& path) {
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), 0700);
  }
  return path;
}

// Makes the folder, and keeps other writers out of it. The kernel lets go if the process dies.
class FolderLock {
 public:
  explicit FolderLock(const std::string& folder)
      : folder_(with_folders_made(folder), O_RDONLY | O_DIRECTORY),
        held_(folder_.is_open() && TEMP_FAILURE_RETRY(flock(folder_.number(), LOCK_EX)) == 0) {}
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  // Closing would not do: a child that another thread has forked meanwhile shares the lock.
  ~FolderLock() {
    if (held_) flock(folder_.number(), LOCK_UN);
  }

  bool held() const { return held_; }

 private:
  Descriptor folder_;
  bool held_;
};

struct Stored {
  std::optional<std::string> content;
  bool is_unreadable = false;  // as against absent
};

// Read and not mapped, so that a failing disk gives an error and not a signal.
Stored look_up(const std::string& path) {
  const Descriptor file(path, O_RDONLY | O_NONBLOCK);
  if (!file.is_open()) return {.is_unreadable = errno != ENOENT};
  struct stat status {};
  if (fstat(file.number(), &status) != 0) return {.is_unreadable = true};
  if (!S_ISREG(status.st_mode)) return {};
  std::string content(status.st_size, '\0');
  for (size_t done = 0; done < content.size();) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(read(file.number(), &content[done], content.size() - done));
    if (count <= 0) return {.is_unreadable = true};
    done += count;
  }
  return {std::move(content)};
}

// A write past the limit would end the process with SIGXFSZ.
bool is_within_size_limit(size_t bytes) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur;
}

bool write_to_disk(const std::string& path, std::string_view content) {
  const Descriptor file(path, O_WRONLY | O_CREAT | O_EXCL);
  if (!file.is_open()) return false;
  while (!content.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(file.number(), content.data(), content.size()));
    if (count <= 0) return false;
    content.remove_prefix(count);
  }
  return fsync(file.number()) == 0 || errno == EINVAL;  // not every file system can
}

// Under the folder's lock. The draft is on the disk before it takes the name, so a loss of power
// leaves the old file or the new one.
bool replace_file(const std::string& folder, const std::string& name, std::string_view content) {
  if (!is_within_size_limit(content.size())) return false;
  const std::string draft = folder + "/.plait-draft";
  const std::string path = folder + "/" + name;
  unlink(draft.c_str());  // of a writer that died
  if (write_to_disk(draft, content) && std::rename(draft.c_str(), path.c_str()) == 0) return true;
  unlink(draft.c_str());
  return false;
}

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
  return folder_.empty() ? std::nullopt : look_up(folder_ + "/" + name).content;
}

bool DiskCache::write(const std::string& name, std::string_view content) const {
  if (folder_.empty()) return false;
  const FolderLock lock(folder_);
  return lock.held() && replace_file(folder_, name, content);
}

// A file that cannot be read just now is left alone, since its revision would hold less.
bool DiskCache::update(const std::string& name,
                       FunctionRef<std::string(const std::string&)> revise) const {
  if (folder_.empty()) return false;
  const FolderLock lock(folder_);
  if (!lock.held()) return false;
  const Stored stored = look_up(folder_ + "/" + name);
  return !stored.is_unreadable && replace_file(folder_, name, revise(stored.content.value_or("")));
}

}  // namespace plait
