#include "base/file.h"

#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <system_error>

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

void write_file(const std::string& path, std::string_view content) {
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
