#include "allocators.h"

#include <cstdlib>
#include <map>
#include <mutex>

#include "graph/node.h"
#include "runtime/gpu_memory.h"
#include "slots.h"

namespace plait::ort {
namespace {

// None is ever destroyed, since a client may release one before the tensors that it has made.
class OwnAllocator : public Allocator {
 public:
  static OwnAllocator& of(const MemoryInfo& memory) {
    static std::mutex mutex;
    static auto& all = *new std::map<std::pair<std::string, int>, OwnAllocator>;
    const std::lock_guard lock(mutex);
    return all.try_emplace({memory.name, memory.id}, memory).first->second;
  }

  explicit OwnAllocator(MemoryInfo memory) : memory_(std::move(memory)) {
    allocate = [](Allocator* self, size_t bytes) {
      return static_cast<OwnAllocator*>(self)->take(bytes);
    };
    free = [](Allocator* self, void* address) {
      static_cast<OwnAllocator*>(self)->give_back(address);
    };
    info = [](const Allocator* self) { return &static_cast<const OwnAllocator*>(self)->memory_; };
  }

 private:
  void* take(size_t bytes) noexcept {
    void* address = nullptr;
    const std::optional<int> gpu = memory_.gpu();
    if (!gpu) return posix_memalign(&address, kAlignment, bytes) == 0 ? address : nullptr;
    try {
      std::unique_ptr<Memory> memory = allocate_on_gpu(*gpu, bytes);
      address = memory->device_address();
      const std::lock_guard lock(mutex_);
      on_gpu_[address] = std::move(memory);
      return address;
    } catch (const std::exception&) {
      return nullptr;
    }
  }

  void give_back(void* address) noexcept {
    if (!memory_.gpu()) return std::free(address);
    const std::lock_guard lock(mutex_);
    on_gpu_.erase(address);
  }

  MemoryInfo memory_;
  std::mutex mutex_;
  std::map<void*, std::unique_ptr<Memory>> on_gpu_;
};

MemoryInfo* new_memory_info(std::string_view name, int allocator_type, int id, int memory_type) {
  expect_supported(name == "Cpu" || name == "Cuda" || name == "CudaPinned",
                   "plait has no memory called '{}'; expected Cpu, Cuda or CudaPinned", name);
  return new MemoryInfo{std::string(name), allocator_type, id, memory_type};
}

// What a client gets for an object that only tunes ONNX Runtime's own memory.
struct Token {};

}  // namespace

void* allocate_bytes(Allocator& allocator, size_t bytes) {
  void* address = allocator.allocate(&allocator, bytes);
  if (address == nullptr && bytes > 0) {
    fail(ErrorCode::out_of_memory, "cannot allocate {} bytes of {} memory", bytes,
         allocator.info(&allocator)->name);
  }
  return address;
}

Allocation<char> copy_of_text(Allocator& allocator, std::string_view text) {
  Allocation<char> copy = allocate<char>(allocator, text.size() + 1);
  copy[text.copy(copy.get(), text.size())] = '\0';
  return copy;
}

Slots memory_info_slots() {
  constexpr uint32_t kNvidia = 0x10DE;
  constexpr int kHostAccessible = 5;
  return {
      checked("CreateMemoryInfo",
              [](std::string_view name, int type, int id, int memory_type, MemoryInfo*& made) {
                made = new_memory_info(name, type, id, memory_type);
              }),
      checked("CreateCpuMemoryInfo",
              [](int type, int memory_type, MemoryInfo*& made) {
                made = new_memory_info("Cpu", type, 0, memory_type);
              }),
      checked("CreateMemoryInfo_V2",
              [](const char* /*name*/, int device_type, uint32_t vendor, int id, int memory_type,
                 size_t /*alignment*/, int type, MemoryInfo*& made) {
                expect_supported(device_type == 0 || (device_type == 1 && vendor == kNvidia),
                                 "plait has memory only on the host and on NVIDIA's GPUs");
                const char* name = memory_type == kHostAccessible ? "CudaPinned" : "Cuda";
                made = new_memory_info(device_type == 0 ? "Cpu" : name, type, id, 0);
              }),
      checked("CompareMemoryInfo",
              [](const MemoryInfo& a, const MemoryInfo& b, int& difference) {
                difference =
                    a.name == b.name && a.id == b.id && a.memory_type == b.memory_type ? 0 : -1;
              }),
      checked("MemoryInfoGetName",
              [](const MemoryInfo& info, const char*& name) { name = info.name.c_str(); }),
      checked("MemoryInfoGetId", [](const MemoryInfo& info, int& id) { id = info.id; }),
      checked("MemoryInfoGetMemType",
              [](const MemoryInfo& info, int& type) { type = info.memory_type; }),
      checked("MemoryInfoGetType",
              [](const MemoryInfo& info, int& type) { type = info.allocator_type; }),
      plain("MemoryInfoGetDeviceType",
            [](const MemoryInfo* info, int* type) { *type = info->gpu() ? 1 : 0; }),
      plain(
          "MemoryInfoGetDeviceMemType",
          [](const MemoryInfo* info) { return info->name == "CudaPinned" ? kHostAccessible : 0; }),
      plain("MemoryInfoGetVendorId",
            [](const MemoryInfo* info) { return info->name == "Cpu" ? 0 : kNvidia; }),
      releaser<MemoryInfo>("ReleaseMemoryInfo"),
  };
}

Slots allocator_slots() {
  return {
      checked("GetAllocatorWithDefaultOptions",
              [](Allocator*& found) { found = &OwnAllocator::of({}); }),
      checked("CreateAllocator", [](const void* /*session*/, const MemoryInfo& info,
                                    Allocator*& found) { found = &OwnAllocator::of(info); }),
      checked("AllocatorAlloc", [](Allocator& allocator, size_t bytes,
                                   void*& address) { address = allocate_bytes(allocator, bytes); }),
      checked("AllocatorFree",
              [](Allocator& allocator, void* address) { allocator.free(&allocator, address); }),
      checked("AllocatorGetInfo",
              [](const Allocator& allocator, const MemoryInfo*& info) {
                info = allocator.info(&allocator);
              }),
      without_effect("ReleaseAllocator"),
      without_effect("CreateAndRegisterAllocator"),
      without_effect("CreateAndRegisterAllocatorV2"),
      checked("CreateArenaCfg", [](size_t /*most*/, int /*strategy*/, int /*first*/, int /*waste*/,
                                   Token*& made) { made = new Token; }),
      checked("CreateArenaCfgV2", [](const void* /*keys*/, const void* /*values*/, size_t /*count*/,
                                     Token*& made) { made = new Token; }),
      releaser<Token>("ReleaseArenaCfg"),
      creator<Token>("CreatePrepackedWeightsContainer"),
      releaser<Token>("ReleasePrepackedWeightsContainer"),
  };
}

}  // namespace plait::ort
