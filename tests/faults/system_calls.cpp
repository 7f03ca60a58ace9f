#include "system_calls.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>

namespace plait::test {
namespace {

bool is_doomed(const char* call) {
  if (system_calls().log != nullptr) system_calls().log->emplace_back(call);
  return system_calls().fault.strikes();
}

int fail_with(int error) {
  if (system_calls().kills) raise(SIGKILL);
  errno = error;
  return -1;
}

}  // namespace

SystemCalls& system_calls() {
  static SystemCalls calls;
  return calls;
}

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)
extern "C" {

int __real_flock(int file, int operation);
decltype(fstat) __real_fstat;
decltype(fsync) __real_fsync;
decltype(open) __real_open;
decltype(read) __real_read;
decltype(rename) __real_rename;
decltype(write) __real_write;

int __wrap_flock(int file, int operation) {
  return is_doomed("flock") ? fail_with(ENOLCK) : __real_flock(file, operation);
}

int __wrap_fstat(int file, struct stat* status) {
  return is_doomed("fstat") ? fail_with(EIO) : __real_fstat(file, status);
}

int __wrap_fsync(int file) { return is_doomed("fsync") ? fail_with(EDQUOT) : __real_fsync(file); }

int __wrap_open(const char* path, int flags, mode_t mode) {
  if (is_doomed("open")) return fail_with((flags & O_CREAT) != 0 ? EROFS : EMFILE);
  return __real_open(path, flags, mode);
}

ssize_t __wrap_read(int file, void* data, size_t size) {
  return is_doomed("read") ? fail_with(EIO) : __real_read(file, data, size);
}

int __wrap_rename(const char* from, const char* to) {
  return is_doomed("rename") ? fail_with(ENOSPC) : __real_rename(from, to);
}

ssize_t __wrap_write(int file, const void* data, size_t size) {
  if (!is_doomed("write")) return __real_write(file, data, size);
  __real_write(file, data, size / 2);
  return fail_with(ENOSPC);
}
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)

}  // namespace plait::test
