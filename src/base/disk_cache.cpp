#include "base/disk_cache.h"

#include <dirent.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <vector>

#include "base/descriptor.h"
#include "base/digest.h"
#include "base/error.h"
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

// In few calls, so that the system can keep the file on large pages.
bool write_pieces(const Descriptor& file, std::span<const std::string_view> pieces) {
  std::vector<iovec> parts;
  for (const std::string_view piece : pieces) {
    if (!piece.empty()) parts.push_back({const_cast<char*>(piece.data()), piece.size()});
  }
  for (std::span rest(parts); !rest.empty();) {
    const int count = std::min<ptrdiff_t>(std::ssize(rest), IOV_MAX);
    ssize_t written = TEMP_FAILURE_RETRY(writev(file.number(), rest.data(), count));
    if (written <= 0) return false;
    for (; !rest.empty() && written >= rest[0].iov_len; rest = rest.subspan(1))
      written -= static_cast<ssize_t>(rest[0].iov_len);
    if (written == 0) continue;
    rest[0] = {static_cast<char*>(rest[0].iov_base) + written, rest[0].iov_len - written};
  }
  return true;
}

// By hand, since few systems keep the time of access exactly.
void mark_as_used(const Descriptor& file) {
  std::array<timespec, 2> times{{{}, {.tv_nsec = UTIME_OMIT}}};
  clock_gettime(CLOCK_REALTIME, times.data());
  futimens(file.number(), times.data());
}

// It is closed on return, since a file that is open for writing cannot be mapped safely.
bool write_private_draft(const Descriptor& folder, const std::string& name,
                         std::span<const std::string_view> pieces) {
  const Descriptor file(folder, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (!is_private(folder, file) || !write_pieces(file, pieces)) return false;
  mark_as_used(file);
  return true;
}

// Such a file, or a draft of one.
bool is_named_by_digest(std::string_view name, std::string_view ending) {
  constexpr size_t kDigits = 16;
  if (name.starts_with("draft-")) name.remove_prefix(name.rfind('-') + 1);
  return name.find_first_not_of("0123456789abcdef") == kDigits && name.substr(kDigits) == ending;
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

SharedBytes DiskCache::map_private(const std::string& name) const {
  const Descriptor folder(folder_, O_RDONLY | O_DIRECTORY);
  const Descriptor file(folder, name, kToRead | O_NOFOLLOW);
  if (!file.is_open() || !is_private(folder, file) || !S_ISREG(mode_if_ours(file).value_or(0)))
    return {};
  try {
    SharedBytes content = map_file(file, folder_ + "/" + name);
    mark_as_used(file);
    return content;
  } catch (const Error&) {
    return {};
  }
}

// Each writer has a draft of its own, so none waits. One that is left behind ends as its file
// would have, and so `trim` takes it in the end.
bool DiskCache::write_private(const std::string& name,
                              std::span<const std::string_view> pieces) const {
  size_t bytes = 0;
  for (const std::string_view piece : pieces) bytes += piece.size();
  if (folder_.empty() || !is_within_size_limit(bytes)) return false;
  const Descriptor folder = open_or_make_folder(folder_);
  const std::string draft = format("draft-{:x}-{}", random_seed(), name);
  const bool is_written =
      write_private_draft(folder, draft, pieces) &&
      renameat(folder.number(), draft.c_str(), folder.number(), name.c_str()) == 0;
  if (!is_written) unlinkat(folder.number(), draft.c_str(), 0);
  return is_written;
}

void DiskCache::trim(std::string_view ending, size_t most_bytes, size_t most_files) const {
  std::multimap<std::pair<int64_t, int64_t>, std::pair<std::string, size_t>> by_use;
  size_t bytes = 0;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder_.c_str()), closedir);
  while (const dirent* item = listing ? readdir(listing.get()) : nullptr) {
    const std::string path = folder_ + "/" + item->d_name;
    struct stat status {};
    if (!is_named_by_digest(item->d_name, ending) || lstat(path.c_str(), &status) != 0 ||
        !S_ISREG(status.st_mode)) {
      continue;
    }
    by_use.insert({{status.st_atim.tv_sec, status.st_atim.tv_nsec}, {path, status.st_size}});
    bytes += status.st_size;
  }
  while (bytes > most_bytes || by_use.size() > most_files) {
    const auto [path, size] = by_use.extract(by_use.begin()).mapped();
    unlink(path.c_str());
    bytes -= size;
  }
}

}  // namespace plait
