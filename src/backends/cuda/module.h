// A Program that is loaded on a card, and the launches of its kernels.
#pragma once

#include <map>
#include <mutex>

#include "backends/cuda/context.h"
#include "backends/gpu/device.h"

namespace plait::cuda {

class Module final : public gpu::Program {
 public:
  Module(Handle context, std::string binary);

  int largest_group() const override { return INT32_MAX; }
  std::string binary() const override { return binary_; }
  // The kernel is given leave to take that much shared memory.
  Handle function(const char* name, size_t shared_bytes) const;

 private:
  struct Function {
    Handle handle = nullptr;
    size_t shared_bytes = 0;
  };

  Handle context_;
  std::string binary_;
  Owned module_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, Function, std::less<>> functions_;
};

// A launch with its arguments laid out as the driver takes them.
class PreparedLaunch final : public gpu::Command {
 public:
  PreparedLaunch(const gpu::Launch& launch, Handle context, Handle stream);
  PreparedLaunch(const PreparedLaunch&) = delete;
  PreparedLaunch& operator=(const PreparedLaunch&) = delete;

  void enqueue() override;

  const KernelCall& call() const { return call_; }
  // Two launches of one kernel are the same if these are.
  const std::vector<uint32_t>& words() const { return words_; }
  const gpu::Footprint& footprint() const { return footprint_; }

 private:
  Handle context_;
  Handle stream_;
  const char* name_;
  gpu::Footprint footprint_;
  std::vector<uint32_t> words_;  // the size of the grid, and then the arguments
  std::vector<void*> arguments_;
  KernelCall call_;
};

inline std::byte* pointer_to(gpu::Address address) {
  return address.buffer != nullptr ? static_cast<std::byte*>(address.buffer) + address.offset
                                   : nullptr;
}

}  // namespace plait::cuda
