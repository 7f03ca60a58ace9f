#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "base/error.h"

namespace plait {
namespace {

class OpenFile {
 public:
  OpenFile(const std::string& path, int flags)
      : path_(path), descriptor_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {
    if (descriptor_ < 0) fail_to((flags & O_CREAT) != 0 ? "write" : "open");
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() { close(descriptor_); }

  int descriptor() const { return descriptor_; }

  [[noreturn]] void fail_to(const char* verb) const {
    fail(ErrorCode::io, "cannot {} '{}': {}", verb, path_, std::system_category().message(errno));
  }

 private:
  const std::string& path_;
  int descriptor_;
};

SharedBytes read_to_end(const OpenFile& file) {
  std::string content;
  std::array<char, 16384> chunk{};
  for (;;) {
    const ssize_t count = read(file.descriptor(), chunk.data(), chunk.size());
    if (count == 0) return SharedBytes::copy_of(content.data(), content.size());
    if (count > 0) content.append(chunk.data(), count);
    if (count < 0 && errno != EINTR) file.fail_to("read");
  }
}

}  // namespace

SharedBytes map_file(const std::string& path) {
  const OpenFile file(path, O_RDONLY);
  struct stat status {};
  if (fstat(file.descriptor(), &status) != 0) file.fail_to("read");
  if (S_ISDIR(status.st_mode)) fail(ErrorCode::io, "'{}' is a folder; expected a file", path);
  if (S_ISCHR(status.st_mode)) fail(ErrorCode::io, "'{}' is a device; expected a file", path);
  if (!S_ISREG(status.st_mode) || status.st_size == 0) return read_to_end(file);

  const auto size = static_cast<size_t>(status.st_size);
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
  if (start == MAP_FAILED) file.fail_to("map");
  return SharedBytes::mapped(
      std::shared_ptr<void>(start, [size](void* mapping) { munmap(mapping, size); }),
      {static_cast<const std::byte*>(start), size});
}

void write_file(const std::string& path, std::string_view content) {
  const OpenFile file(path, O_WRONLY | O_CREAT | O_TRUNC);
  while (!content.empty()) {
    const ssize_t count = write(file.descriptor(), content.data(), content.size());
    if (count > 0) content.remove_prefix(count);
    if (count < 0 && errno != EINTR) file.fail_to("write");
  }
}

}  // namespace plait
