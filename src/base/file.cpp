#include "base/file.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <array>
#include <cerrno>
#include <climits>
#include <optional>
#include <system_error>
#include <tuple>

#include "base/error.h"
#include "base/mapped_file.h"

namespace plait {
namespace {

// Less is read faster than it is leased and mapped.
constexpr size_t kFewestMappedBytes = 128 << 10;

[[noreturn]] void fail_to(const char* verb, const std::string& path) {
  fail(ErrorCode::io, "cannot {} '{}': {}", verb, path, std::system_category().message(errno));
}

Descriptor open_file(const std::string& path, int flags) {
  Descriptor file(path, flags);
  if (!file.is_open()) fail_to((flags & O_CREAT) != 0 ? "write" : "open", path);
  return file;
}

SharedBytes read_to_end(const Descriptor& file, const std::string& path) {
  std::string content;
  std::array<char, 16384> chunk{};
  for (;;) {
    const ssize_t count = read(file.number(), chunk.data(), chunk.size());
    if (count == 0) return SharedBytes::copy_of(content.data(), content.size());
    if (count > 0) content.append(chunk.data(), count);
    if (count < 0 && errno != EINTR) fail_to("read", path);
  }
}

// Fewer bytes if the file ends sooner.
SharedBytes read_up_to(const Descriptor& file, const std::string& path, size_t size) {
  AlignedBytes content(size);
  const ssize_t count = read_all(file.number(), {content.data(), size});
  if (count < 0) fail_to("read", path);
  return SharedBytes(std::move(content)).slice(0, count);
}

// With its last slash, so a name can follow.
std::string folder_part(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

// Where the path's links lead, even if nothing is there yet. Null for a link under /proc, which
// /dev/stdout leads to: that stands for an open file, whatever name the file has.
std::optional<std::string> end_of_links(std::string path) {
  constexpr int kMostLinks = 40;
  for (int link = 0; link < kMostLinks; ++link) {
    std::string target(PATH_MAX, '\0');
    const ssize_t size = readlink(path.c_str(), target.data(), target.size());
    if (size <= 0) return path;
    struct statfs system {};
    const std::string folder = folder_part(path);
    if (statfs((folder + ".").c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC) break;
    path = (target[0] == '/' ? "" : folder) + target.substr(0, size);
  }
  return std::nullopt;
}

// Writes a new file beside `target`, and renames it. `old` describes the one that is there, if any.
// False if the system refuses, with the reason in errno.
bool replace_file(const std::string& target, const struct stat* old, std::string_view content) {
  std::string draft;
  Descriptor file;
  for (int serial = 0; !file.is_open(); ++serial) {
    draft = format("{}.plait-{}-{}", folder_part(target), getpid(), serial);
    file = Descriptor(draft, O_WRONLY | O_CREAT | O_EXCL);
    if (!file.is_open() && errno != EEXIST) return false;
  }
  if (old != nullptr) {  // as far as this user and this file system allow
    std::ignore = fchown(file.number(), old->st_uid, old->st_gid);
    fchmod(file.number(), old->st_mode & ACCESSPERMS);
  }
  // Old content is given up only once the new is on the disk.
  if (write_all(file.number(), content) && (old == nullptr || fsync(file.number()) == 0) &&
      close(file.release()) == 0 && rename(draft.c_str(), target.c_str()) == 0) {
    return true;
  }
  const int reason = errno;
  unlink(draft.c_str());
  errno = reason;
  return false;
}

// The room is taken first, so that a full disk leaves the old content.
void overwrite_file(const std::string& path, std::string_view content) {
  const Descriptor file = open_file(path, O_WRONLY);
  const auto size = static_cast<off_t>(content.size());
  errno = size > 0 ? posix_fallocate(file.number(), 0, size) : 0;
  if (errno != 0 || !write_all(file.number(), content) || ftruncate(file.number(), size) != 0) {
    fail_to("write", path);
  }
}

}  // namespace

SharedBytes map_file(const std::string& path) { return map_file(open_file(path, O_RDONLY), path); }

SharedBytes map_file(const Descriptor& file, const std::string& path) {
  struct stat status {};
  if (fstat(file.number(), &status) != 0) fail_to("read", path);
  if (S_ISDIR(status.st_mode)) fail(ErrorCode::io, "'{}' is a folder; expected a file", path);
  if (S_ISCHR(status.st_mode)) fail(ErrorCode::io, "'{}' is a device; expected a file", path);
  if (!S_ISREG(status.st_mode) || status.st_size == 0) return read_to_end(file, path);

  const auto size = static_cast<size_t>(status.st_size);
  const auto mapped = size >= kFewestMappedBytes ? MappedFile::of(file, path) : nullptr;
  return mapped ? SharedBytes::mapped(mapped) : read_up_to(file, path, size);
}

// The file appears whole or not at all. What cannot be replaced is written in place: a pipe, a
// device, a file that is mounted, or one in a folder that allows no new file.
void write_file(const std::string& path, std::string_view content) {
  struct stat old {};
  const bool exists = stat(path.c_str(), &old) == 0;
  const std::optional<std::string> target = end_of_links(path);
  if (target && (!exists || (S_ISREG(old.st_mode) && access(path.c_str(), W_OK) == 0))) {
    if (replace_file(*target, exists ? &old : nullptr, content)) return;
    const bool is_pinned = errno == EACCES || errno == EPERM || errno == EBUSY || errno == EROFS;
    if (!exists || !is_pinned) fail_to("write", path);
    return overwrite_file(path, content);
  }
  const Descriptor file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
  if (!write_all(file.number(), content)) fail_to("write", path);
}

void edit_file(const std::string& path, FunctionRef<bool(int)> edit) {
  const Descriptor file = open_file(path, O_RDWR | O_CREAT);
  const FileLock lock(file);
  if (!edit(file.number())) fail_to("write", path);
}

ssize_t read_all(int descriptor, std::span<std::byte> into) {
  ssize_t done = 0;
  while (done < std::ssize(into)) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(descriptor, &into[done], into.size() - done, done));
    if (count <= 0) return count < 0 ? count : done;
    done += count;
  }
  return done;
}

bool write_all(int descriptor, std::string_view content) {
  while (!content.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor, content.data(), content.size()));
    if (count <= 0) return false;
    content.remove_prefix(count);
  }
  return true;
}

}  // namespace plait
