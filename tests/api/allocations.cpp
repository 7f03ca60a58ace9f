#include "allocations.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

namespace {

std::atomic<int64_t> count = 0;
std::atomic<int64_t> live = 0;
constinit plait::test::Fault refusals;

void* try_allocate(size_t size, std::align_val_t alignment = {}) noexcept {
  void* memory = nullptr;
  ++count;
  if (refusals.strikes()) return nullptr;
  const size_t boundary = std::max(static_cast<size_t>(alignment), alignof(max_align_t));
  if (posix_memalign(&memory, boundary, std::max<size_t>(size, 1)) != 0) return nullptr;
  ++live;
  return memory;
}

void deallocate(void* memory) noexcept {
  if (memory != nullptr) --live;
  std::free(memory);
}

void* or_throw(void* memory) { return memory != nullptr ? memory : throw std::bad_alloc(); }

}  // namespace

int64_t allocation_count() { return count; }

int64_t live_allocations() { return live; }

plait::test::Fault& allocation_fault() { return refusals; }

void* operator new(size_t size) { return or_throw(try_allocate(size)); }
void* operator new(size_t size, const std::nothrow_t&) noexcept { return try_allocate(size); }
void* operator new(size_t size, std::align_val_t alignment) {
  return or_throw(try_allocate(size, alignment));
}
void* operator new(size_t size, std::align_val_t alignment, const std::nothrow_t&) noexcept {
  return try_allocate(size, alignment);
}

void operator delete(void* memory) noexcept { deallocate(memory); }
void operator delete(void* memory, size_t) noexcept { deallocate(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { deallocate(memory); }
void operator delete(void* memory, size_t, std::align_val_t) noexcept { deallocate(memory); }
