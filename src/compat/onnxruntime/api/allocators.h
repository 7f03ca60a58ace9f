// OrtMemoryInfo, which names a kind of memory, and OrtAllocator, which hands some out.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace plait::ort {

struct MemoryInfo {
  std::string name = "Cpu";
  int allocator_type = 0;
  int id = 0;
  int memory_type = 0;

  // Pinned memory is the host's.
  std::optional<int> gpu() const { return name == "Cuda" ? std::optional(id) : std::nullopt; }
};

// Clients may bring their own, so this is the layout of ONNX Runtime's, as far as `version` has it.
struct Allocator {
  uint32_t version = 17;
  void* (*allocate)(Allocator* self, size_t bytes) = nullptr;
  void (*free)(Allocator* self, void* address) = nullptr;
  const MemoryInfo* (*info)(const Allocator* self) = nullptr;
  void* later_members[8] = {};
};

struct GiveBack {
  Allocator* allocator;
  void operator()(void* address) const { allocator->free(allocator, address); }
};

template <class T>
using Allocation = std::unique_ptr<T[], GiveBack>;

// Throws if the allocator has none.
void* allocate_bytes(Allocator& allocator, size_t bytes);

template <class T>
Allocation<T> allocate(Allocator& allocator, size_t count) {
  return {static_cast<T*>(allocate_bytes(allocator, count * sizeof(T))), {&allocator}};
}

// With a zero byte at its end.
Allocation<char> copy_of_text(Allocator& allocator, std::string_view text);

}  // namespace plait::ort
