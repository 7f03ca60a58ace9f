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

class OpenFile : public Descriptor {
 public:
  OpenFile(const std::string& path, int flags) : Descriptor(path, flags), path_(path) {
    if (!is_open()) fail_to((flags & O_CREAT) != 0 ? "write" : "open");
  }

  [[noreturn]] void fail_to(const char* verb) const {
    fail(ErrorCode::io, "cannot {} '{}': {}", verb, path_, std::system_category().message(errno));
  }

 private:
  const std::string& path_;
};

SharedBytes read_to_end(const OpenFile& file) {
  std::string content;
  std::array<char, 16384> chunk{};
  for (;;) {
    const ssize_t count = read(file.number(), chunk.data(), chunk.size());
    if (count == 0) return SharedBytes::copy_of(content.data(), content.size());
    if (count > 0) content.append(chunk.data(), count);
    if (count < 0 && errno != EINTR) file.fail_to("read");
  }
}

// Fewer bytes if the file ends sooner.
SharedBytes read_up_to(const OpenFile& file, size_t size) {
  AlignedBytes content(size);
  const ssize_t count = read_all(file.number(), {content.data(), size});
  if (count < 0) file.fail_to("read");
  return SharedBytes(std::move(content)).slice(0, count);
}

}  // namespace

SharedBytes map_file(const std::string& path) {
  const OpenFile file(path, O_RDONLY);
  struct stat status {};
  if (fstat(file.number(), &status) != 0) file.fail_to("read");
  if (S_ISDIR(status.st_mode)) fail(ErrorCode::io, "'{}' is a folder; expected a file", path);
  if (S_ISCHR(status.st_mode)) fail(ErrorCode::io, "'{}' is a device; expected a file", path);
  if (!S_ISREG(status.st_mode) || status.st_size == 0) return read_to_end(file);

  const auto size = static_cast<size_t>(status.st_size);
  const auto mapped = size >= kFewestMappedBytes ? MappedFile::of(file, path) : nullptr;
  return mapped ? SharedBytes::mapped(mapped) : read_up_to(file, size);
}

void write_file(const std::string& path, std::string_view content) {
  const OpenFile file(path, O_WRONLY | O_CREAT | O_TRUNC);
  if (!write_all(file.number(), content)) file.fail_to("write");
}

void edit_file(const std::string& path, FunctionRef<bool(int)> edit) {
  const OpenFile file(path, O_RDWR | O_CREAT);
  const FileLock lock(file);
  if (!edit(file.number())) file.fail_to("write");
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
