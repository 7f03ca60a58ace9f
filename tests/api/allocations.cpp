#include "allocations.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

namespace {

std::atomic<int64_t> count = 0;
std::atomic<int64_t> doomed = -1;

void* try_allocate(size_t size, std::align_val_t alignment = {}) noexcept {
  void* memory = nullptr;
  if (count++ == doomed) return nullptr;
  const size_t boundary = std::max(static_cast<size_t>(alignment), alignof(max_align_t));
  return posix_memalign(&memory, boundary, std::max<size_t>(size, 1)) == 0 ? memory : nullptr;
}

void* or_throw(void* memory) { return memory != nullptr ? memory : throw std::bad_alloc(); }

}  // namespace

int64_t allocation_count() { return count; }

void fail_allocation_after(int64_t successes) { doomed = successes < 0 ? -1 : count + successes; }

void* operator new(size_t size) { return or_throw(try_allocate(size)); }
void* operator new(size_t size, const std::nothrow_t&) noexcept { return try_allocate(size); }
void* operator new(size_t size, std::align_val_t alignment) {
  return or_throw(try_allocate(size, alignment));
}
void* operator new(size_t size, std::align_val_t alignment, const std::nothrow_t&) noexcept {
  return try_allocate(size, alignment);
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, size_t, std::align_val_t) noexcept { std::free(memory); }
