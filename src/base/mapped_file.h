// A file mapped into memory, whose bytes stay as they were when it was opened.
//
// A plain mapping shows whatever is later written to the file, and raises SIGBUS once the file is
// shortened. A copy does neither, but costs the file's size in time and in memory. So the copy is
// put off until someone is about to write, which is mostly never.
//
// Linux tells of that through a read lease (see F_SETLEASE in fcntl(2)). Whoever opens the file for
// writing, or truncates it, is held back, and the lease's holder gets a signal. One sleeping thread
// waits for those signals. It copies the file, puts the copy at the mapping's address in a single
// step, and gives up the lease. Readers notice nothing, even in the middle of a run.
//
// Linux holds a writer back for 45 seconds. A process that is stopped for longer loses the bytes,
// and `check` then says so.
#pragma once

#include <sys/stat.h>

#include <atomic>
#include <ctime>
#include <memory>
#include <span>

#include "base/descriptor.h"

namespace plait {

class MappedFile {
 public:
  // Null if there is no lease to be had: the file is another user's, is open for writing, or lies
  // where another machine could change it.
  static std::shared_ptr<const MappedFile> of(const Descriptor& file, const std::string& path);

  explicit MappedFile(std::string path) : path_(std::move(path)) {}
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::span<const std::byte> bytes() const { return bytes_; }
  // Throws if the bytes were lost. It asks the system once a second at most.
  void check() const;

 private:
  class Watcher;

  bool map(const Descriptor& file);
  bool is_leased() const { return lease_ >= 0; }
  bool is_own(int descriptor) const;
  // Or else no longer protected from one.
  bool is_wanted_by_a_writer() const;
  bool replace_by_copy(int file) const;
  void detach() const;
  void take_over(Descriptor lease) const;

  std::string path_;
  struct stat status_ {};
  std::span<std::byte> bytes_;
  // These two change under the watcher's lock. The lease has a descriptor of its own, since the
  // mapping's lives on in every child of fork().
  mutable std::atomic<int> lease_ = -1;
  mutable std::atomic<bool> is_lost_ = false;
  mutable std::atomic<time_t> checked_at_ = 0;
};

}  // namespace plait
