#include "base/mapped_file.h"

#include <linux/magic.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <mutex>
#include <optional>
#include <vector>

#include "base/error.h"
#include "base/file.h"

namespace plait {
namespace {

// It is ignored by default, so one that reaches another thread than the watcher does no harm.
constexpr int kLeaseSignal = SIGURG;

// A lease sees only the writers that come through this kernel, and FUSE and 9p grant one anyway.
bool is_on_local_file_system(const Descriptor& file) {
  constexpr uint32_t kExfat = 0x2011bab0;
  constexpr uint32_t kUbifs = 0x24051905;
  constexpr uint32_t kZfs = 0x2fc12fc1;
  constexpr uint32_t kLocal[] = {EXT4_SUPER_MAGIC,
                                 XFS_SUPER_MAGIC,
                                 BTRFS_SUPER_MAGIC,
                                 F2FS_SUPER_MAGIC,
                                 TMPFS_MAGIC,
                                 RAMFS_MAGIC,
                                 OVERLAYFS_SUPER_MAGIC,
                                 SQUASHFS_MAGIC,
                                 EROFS_SUPER_MAGIC_V1,
                                 MSDOS_SUPER_MAGIC,
                                 kExfat,
                                 kUbifs,
                                 kZfs};
  struct statfs system {};
  return fstatfs(file.number(), &system) == 0 &&
         std::ranges::count(kLocal, static_cast<uint32_t>(system.f_type)) > 0;
}

// A model may have thousands of files, and the program needs descriptors too.
bool can_spare(const Descriptor& descriptor) {
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
         static_cast<rlim_t>(descriptor.number()) < limit.rlim_cur / 2;
}

// Opens the file anew, with a lease. It allocates nothing, since fork() calls it.
Descriptor lease_on(int file) {
  char path[32];
  std::snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  Descriptor lease(path, O_RDONLY);
  const bool is_granted = lease.is_open() && can_spare(lease) &&
                          fcntl(lease.number(), F_SETSIG, kLeaseSignal) == 0 &&
                          fcntl(lease.number(), F_SETLEASE, F_RDLCK) == 0;
  return is_granted ? std::move(lease) : Descriptor();
}

bool is_same_file(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool has_same_content(const struct stat& a, const struct stat& b) {
  return a.st_size == b.st_size && a.st_mtim.tv_sec == b.st_mtim.tv_sec &&
         a.st_mtim.tv_nsec == b.st_mtim.tv_nsec;
}

}  // namespace

// The thread that answers for all leases. It lives for as long as some file is mapped.
class MappedFile::Watcher {
 public:
  // Never destroyed, since a model may outlive every static object.
  static Watcher& instance() {
    static auto* const watcher = new Watcher;
    return *watcher;
  }

  bool add(MappedFile& file, const Descriptor& source) {
    const std::lock_guard lock(mutex_);
    watched_.push_back({&file});
    Descriptor lease = lease_on(source.number());
    if (!lease.is_open() || !file.map(source)) return false;
    file.take_over(std::move(lease));
    if (!thread_) return start();
    if (thread_id_ != 0) claim(file);
    return true;
  }

  void remove(const MappedFile& file) {
    std::unique_lock lock(mutex_);
    std::erase_if(watched_, [&](const Watched& each) { return each.file == &file; });
    file.take_over({});
    if (!watched_.empty() || !thread_) return;
    const pthread_t thread = *thread_;
    thread_.reset();
    pthread_kill(thread, kLeaseSignal);
    lock.unlock();
    pthread_join(thread, nullptr);
  }

  void detach(const MappedFile& file) {
    const std::lock_guard lock(mutex_);
    file.detach();
  }

 private:
  struct Watched {
    const MappedFile* file;
    Descriptor lease_for_child;  // open only during a fork
  };

  Watcher() {
    const int error =
        pthread_atfork([] { instance().before_fork(); }, [] { instance().after_fork_in_parent(); },
                       [] { instance().after_fork_in_child(); });
    if (error != 0) throw std::bad_alloc();
  }

  // With all signals blocked, so that it takes none of the program's.
  bool start() {
    const auto body = [](void* self) -> void* {
      static_cast<Watcher*>(self)->watch();
      return nullptr;
    };
    sigset_t all;
    sigset_t callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    thread_id_ = 0;
    if (pthread_t thread; pthread_create(&thread, nullptr, body, this) == 0) thread_ = thread;
    pthread_sigmask(SIG_SETMASK, &callers, nullptr);
    return thread_.has_value();
  }

  void watch() {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, kLeaseSignal);
    while (answer_writers()) sigwaitinfo(&wanted, nullptr);
  }

  // Signals merge, so each one is a reason to look at every file. False once dismissed.
  bool answer_writers() {
    const std::lock_guard lock(mutex_);
    if (!thread_ || pthread_equal(*thread_, pthread_self()) == 0) return false;
    thread_id_ = static_cast<pid_t>(syscall(SYS_gettid));  // gettid() came with glibc 2.30
    for (const Watched& each : watched_) claim(*each.file);
    return true;
  }

  // Sends the lease's signal to the thread, and makes up for one that came before.
  void claim(const MappedFile& file) const {
    const f_owner_ex owner{F_OWNER_TID, thread_id_};
    if (file.is_own(file.lease_)) fcntl(file.lease_, F_SETOWN_EX, &owner);
    if (file.is_wanted_by_a_writer()) file.detach();
  }

  // The child needs leases of its own, from its very first moment.
  void before_fork() {
    mutex_.lock();
    for (auto& [file, lease] : watched_) {
      if (!file->is_leased()) continue;
      if (file->is_own(file->lease_)) lease = lease_on(file->lease_);
      if (lease.is_open() && !file->is_wanted_by_a_writer()) continue;
      lease = {};
      file->detach();
    }
  }

  void after_fork_in_parent() {
    for (Watched& each : watched_) each.lease_for_child = {};
    mutex_.unlock();
  }

  void after_fork_in_child() {
    thread_.reset();
    for (auto& [file, lease] : watched_) file->take_over(std::move(lease));
    if (!watched_.empty() && !start()) {
      for (const Watched& each : watched_) each.file->detach();
    }
    mutex_.unlock();
  }

  std::mutex mutex_;
  std::vector<Watched> watched_;
  std::optional<pthread_t> thread_;
  pid_t thread_id_ = 0;  // until the thread has started
};

std::shared_ptr<const MappedFile> MappedFile::of(const Descriptor& file, const std::string& path) {
  if (!is_on_local_file_system(file)) return nullptr;
  Watcher& watcher = Watcher::instance();
  std::error_code ignored;
  auto mapped = std::make_shared<MappedFile>(std::filesystem::absolute(path, ignored));
  return watcher.add(*mapped, file) ? mapped : nullptr;
}

MappedFile::~MappedFile() {
  Watcher::instance().remove(*this);
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

void MappedFile::check() const {
  if (const time_t now = time(nullptr); checked_at_ != now) {
    if (is_wanted_by_a_writer()) Watcher::instance().detach(*this);
    checked_at_ = now;
  }
  if (!is_lost_) return;
  fail(ErrorCode::io,
       "'{}' was opened for writing while this process could not keep its content, since it was "
       "stopped, was out of memory or had closed all descriptors; load the model again",
       path_);
}

// Under the lease, so that the size holds.
bool MappedFile::map(const Descriptor& file) {
  if (fstat(file.number(), &status_) != 0) return false;
  const auto size = static_cast<size_t>(status_.st_size);
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (start == MAP_FAILED) return false;
  bytes_ = {static_cast<std::byte*>(start), size};
  return true;
}

// A daemon closes every descriptor, after which the number may name a file of the program's.
bool MappedFile::is_own(int descriptor) const {
  struct stat status {};
  return descriptor >= 0 && fstat(descriptor, &status) == 0 && is_same_file(status, status_);
}

bool MappedFile::is_wanted_by_a_writer() const {
  return is_leased() && (!is_own(lease_) || fcntl(lease_, F_GETLEASE) != F_RDLCK);
}

// The copy is shared memory, which keeps its bytes when its pages are released, as a file does.
bool MappedFile::replace_by_copy(int file) const {
  const size_t size = bytes_.size();
  void* copy = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (copy == MAP_FAILED) return false;
  const bool is_whole = read_all(file, {static_cast<std::byte*>(copy), size}) == status_.st_size;
  mprotect(copy, size, PROT_READ);
  if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, bytes_.data()) != MAP_FAILED) {
    return is_whole;
  }
  munmap(copy, size);
  return false;
}

void MappedFile::detach() const {
  if (!is_leased()) return;
  if (is_own(lease_)) {
    const bool is_copied = replace_by_copy(lease_);
    const bool had_expired = fcntl(lease_, F_SETLEASE, F_UNLCK) != 0 && errno == EAGAIN;
    is_lost_ = !is_copied || had_expired;
  } else if (const Descriptor file(path_, O_RDONLY | O_NONBLOCK); is_own(file.number())) {
    // With the lease closed, only the time stamp tells. A file that has lost its name is safe.
    struct stat status {};
    is_lost_ = !replace_by_copy(file.number()) || fstat(file.number(), &status) != 0 ||
               !has_same_content(status, status_);
  }
  take_over({});
}

void MappedFile::take_over(Descriptor lease) const {
  if (const int old = lease_.exchange(lease.release()); old != lease_ && is_own(old)) close(old);
}

}  // namespace plait
