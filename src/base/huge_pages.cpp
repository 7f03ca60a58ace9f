#include "base/huge_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace plait {
namespace {

constexpr size_t kHugePage = 2 << 20;
constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which older headers lack

// For the whole pages within. The system may decline.
void advise(std::byte* begin, const std::byte* end, int advice) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  void* start = begin;
  size_t size = std::max<ptrdiff_t>(end - begin, 0);
  if (std::align(page, page, start, size) != nullptr) madvise(start, size / page * page, advice);
}

}  // namespace

PagedBytes::PagedBytes(size_t size) : huge_bytes_((size + kHugePage / 4) / kHugePage * kHugePage) {
  if (huge_bytes_ == 0) {
    room_ = AlignedBytes(size);
    bytes_ = {room_.data(), size};
    return;
  }
  room_ = AlignedBytes(std::max(size, huge_bytes_) + kHugePage);  // which asks for huge pages
  void* start = room_.data();
  size_t space = room_.size();
  bytes_ = {static_cast<std::byte*>(std::align(kHugePage, size, start, space)), size};
  advise(data() + huge_bytes_, room_.data() + room_.size(), MADV_NOHUGEPAGE);
}

void populate(std::span<std::byte> bytes) {
  constexpr size_t kFewestBytes = 16 << 10;  // that pay for the call
  if (bytes.size() >= kFewestBytes)
    advise(bytes.data(), bytes.data() + bytes.size(), kPopulateWrite);
}

}  // namespace plait
