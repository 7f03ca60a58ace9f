#include "base/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "base/error.h"

namespace plait {
namespace {

constexpr size_t kHugePageBytes = 2 << 20;

}  // namespace

// Only whole huge pages are asked for, so that they add nothing to the memory in use.
AlignedBytes::AlignedBytes(size_t size) : size_(size) {
  const size_t huge_bytes = size / kHugePageBytes * kHugePageBytes;
  void* start = nullptr;
  if (posix_memalign(&start, huge_bytes > 0 ? kHugePageBytes : kAlignment,
                     std::max<size_t>(size, 1)) != 0) {
    fail(ErrorCode::out_of_memory, "cannot allocate {} bytes", size);
  }
  if (huge_bytes > 0) madvise(start, huge_bytes, MADV_HUGEPAGE);  // a hint, which may be declined
  data_.reset(static_cast<std::byte*>(start));
}

void AlignedBytes::Free::operator()(std::byte* data) const { std::free(data); }

SharedBytes::SharedBytes(AlignedBytes bytes) : bytes_(bytes.data(), bytes.size()) {
  owner_ = std::make_shared<AlignedBytes>(std::move(bytes));
}

SharedBytes SharedBytes::mapped(std::shared_ptr<const void> owner,
                                std::span<const std::byte> bytes) {
  SharedBytes file(std::move(owner), bytes);
  file.is_mapped_ = true;
  return file;
}

void SharedBytes::release_pages() const {
  constexpr size_t kFewestPages = 8;  // that pay for the call
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  if (!is_mapped_ || size() < kFewestPages * page) return;
  const size_t head = reinterpret_cast<uintptr_t>(data()) % page;
  madvise(const_cast<std::byte*>(data()) - head, (head + size()) / page * page, MADV_DONTNEED);
}

SharedBytes SharedBytes::copy_of(const void* data, size_t size) {
  AlignedBytes copy(size);
  copy_bytes(copy.data(), data, size);
  return copy;
}

}  // namespace plait
