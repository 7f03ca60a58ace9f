#include "base/disk_cache.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "base/descriptor.h"
#include "base/file.h"

namespace plait {
namespace {

Descriptor open_or_make_folder(const std::string& path) {
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), 0700);
  }
  return {path, O_RDONLY | O_DIRECTORY};
}

// Its permissions, unless it belongs to someone other than this user and root.
std::optional<mode_t> mode_if_ours(const Descriptor& file) {
  struct stat status {};
  if (!file.is_open() || fstat(file.number(), &status) != 0) return std::nullopt;
  if (status.st_uid != geteuid() && status.st_uid != 0) return std::nullopt;
  return status.st_mode;
}

// A file's own permissions matter only to those who can enter its folder.
bool is_private(const Descriptor& folder, const Descriptor& file) {
  const std::optional<mode_t> outer = mode_if_ours(folder);
  const std::optional<mode_t> inner = mode_if_ours(file);
  constexpr mode_t kOthersWrite = S_IWGRP | S_IWOTH;
  if (!outer || !inner || (*outer & kOthersWrite) != 0) return false;
  return (*inner & kOthersWrite) == 0 || (*outer & (S_IXGRP | S_IXOTH)) == 0;
}

constexpr int kToRead = O_RDONLY | O_NONBLOCK;

struct Stored {
  std::optional<std::string> content;
  bool is_unreadable = false;  // as against absent
};

// Read and not mapped, so that a failing disk gives an error and not a signal.
Stored look_up(const Descriptor& file) {
  if (!file.is_open()) return {.is_unreadable = errno != ENOENT};
  struct stat status {};
  if (fstat(file.number(), &status) != 0) return {.is_unreadable = true};
  if (!S_ISREG(status.st_mode)) return {};
  std::string content(status.st_size, '\0');
  if (read_all(file.number(), std::as_writable_bytes(std::span(content))) != status.st_size) {
    return {.is_unreadable = true};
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
  if (!file.is_open() || !write_all(file.number(), content)) return false;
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
  return folder_.empty() ? std::nullopt : look_up({folder_ + "/" + name, kToRead}).content;
}

// What is judged is what was opened, so nothing can be swapped in between.
std::optional<std::string> DiskCache::read_private(const std::string& name) const {
  const Descriptor folder(folder_, O_RDONLY | O_DIRECTORY);
  const Descriptor file(folder, name, kToRead | O_NOFOLLOW);
  return is_private(folder, file) ? look_up(file).content : std::nullopt;
}

bool DiskCache::write(const std::string& name, std::string_view content) const {
  if (folder_.empty()) return false;
  const Descriptor folder = open_or_make_folder(folder_);
  const FileLock lock(folder);
  return lock.held() && replace_file(folder_, name, content);
}

// A file that cannot be read just now is left alone, since its revision would hold less.
bool DiskCache::update(const std::string& name,
                       FunctionRef<std::string(const std::string&)> revise) const {
  if (folder_.empty()) return false;
  const Descriptor folder = open_or_make_folder(folder_);
  const FileLock lock(folder);
  if (!lock.held()) return false;
  const Stored stored = look_up({folder_ + "/" + name, kToRead});
  return !stored.is_unreadable && replace_file(folder_, name, revise(stored.content.value_or("")));
}

}  // namespace plait
