#include "base/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <new>

#include "base/error.h"
#include "base/mapped_file.h"

namespace plait {
namespace {

constexpr size_t kHugePageBytes = 2 << 20;

// Only whole huge pages are asked for, so that they add nothing to the memory in use.
void ask_for_huge_pages(std::byte* data, size_t size) {
  void* start = data;
  if (std::align(kHugePageBytes, kHugePageBytes, start, size) == nullptr) return;
  madvise(start, size / kHugePageBytes * kHugePageBytes, MADV_HUGEPAGE);  // may be declined
}

}  // namespace

// Through operator new, which a program may replace to count allocations or to refuse one.
AlignedBytes::AlignedBytes(size_t size) : size_(size) {
  data_.reset(
      static_cast<std::byte*>(::operator new (size, std::align_val_t{kAlignment}, std::nothrow)));
  if (!data_) fail(ErrorCode::out_of_memory, "cannot allocate {} bytes", size);
  ask_for_huge_pages(data(), size);
}

AlignedBytes AlignedBytes::zeros(size_t size) {
  if (size == 0) return AlignedBytes(0);
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) fail(ErrorCode::out_of_memory, "cannot allocate {} bytes", size);
  madvise(pages, size, MADV_NOHUGEPAGE);  // one would count whole from its first byte on
  AlignedBytes bytes;
  bytes.data_ = {static_cast<std::byte*>(pages), Free{size}};
  bytes.size_ = size;
  return bytes;
}

void AlignedBytes::Free::operator()(std::byte* data) const {
  if (mapped_bytes > 0) return void(munmap(data, mapped_bytes));
  ::operator delete (data, std::align_val_t{kAlignment});
}

SharedBytes::SharedBytes(AlignedBytes bytes) : bytes_(bytes.data(), bytes.size()) {
  owner_ = std::make_shared<AlignedBytes>(std::move(bytes));
}

SharedBytes SharedBytes::mapped(const std::shared_ptr<const MappedFile>& file) {
  SharedBytes whole(file, file->bytes());
  whole.is_mapped_ = true;
  return whole;
}

std::shared_ptr<const MappedFile> SharedBytes::mapped_file() const {
  return is_mapped_ ? std::static_pointer_cast<const MappedFile>(owner_) : nullptr;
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
