// An open file, which closes with its owner, and a lock on one.
#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <string>
#include <utility>

namespace plait {

// One that fails to open leaves the reason in errno.
class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(const char* path, int flags) : number_(open(path, flags | O_CLOEXEC, 0666)) {}
  Descriptor(const std::string& path, int flags) : Descriptor(path.c_str(), flags) {}
  Descriptor(const Descriptor& folder, const std::string& name, int flags, mode_t mode = 0666)
      : number_(openat(folder.number_, name.c_str(), flags | O_CLOEXEC, mode)) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }
  // The caller will close it.
  int release() { return std::exchange(number_, -1); }

 private:
  int number_ = -1;
};

// Waits for any other lock on the file or folder. The kernel lets go if the process dies.
class FileLock {
 public:
  explicit FileLock(const Descriptor& file)
      : file_(file),
        held_(file.is_open() && TEMP_FAILURE_RETRY(flock(file.number(), LOCK_EX)) == 0) {}
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  // Closing would not do: a child that another thread has forked meanwhile shares the lock.
  ~FileLock() {
    if (held_) flock(file_.number(), LOCK_UN);
  }

  bool held() const { return held_; }

 private:
  const Descriptor& file_;
  bool held_;
};

}  // namespace plait
