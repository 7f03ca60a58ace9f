#include "backends/cuda/module.h"

#include <cstring>

#include "base/arithmetic.h"

namespace plait::cuda {
namespace {

// Returns where the bytes start, which is on a multiple of a pointer's size.
size_t append_words(std::vector<uint32_t>& words, const void* data, size_t bytes) {
  const size_t start = round_up<size_t>(words.size(), 2);
  words.resize(start + bytes / sizeof(uint32_t));
  std::memcpy(&words[start], data, bytes);
  return start;
}

}  // namespace

Module::Module(Handle context, std::string binary)
    : context_(context),
      binary_(std::move(binary)),
      module_(create(context, driver().load_module, driver().unload_module, binary_.data())) {}

Handle Module::function(const char* name, size_t shared_bytes) const {
  const std::lock_guard lock(mutex_);
  const Current current(context_);
  Function& function = functions_[name];
  if (function.handle == nullptr) {
    driver().function.about(name, &function.handle, module_.get(), name);
    // Kernels that divide the first-level cache alike can share a multiprocessor.
    driver().set_function_attribute(function.handle, FunctionAttribute::shared_carveout, 100);
  }
  if (shared_bytes > function.shared_bytes) {
    driver().set_function_attribute.about(name, function.handle,
                                          FunctionAttribute::most_dynamic_shared_bytes,
                                          static_cast<int>(shared_bytes));
    function.shared_bytes = shared_bytes;
  }
  return function.handle;
}

PreparedLaunch::PreparedLaunch(const gpu::Launch& launch, Handle context, Handle stream)
    : context_(context),
      stream_(stream),
      name_(launch.kernel.name),
      footprint_(launch),
      words_{static_cast<uint32_t>(launch.groups)} {
  std::vector<size_t> starts;
  for (const auto& argument : launch.arguments) {
    if (const auto* value = std::get_if<gpu::Value>(&argument)) {
      starts.push_back(append_words(words_, value->data(), value->size()));
    } else {
      const std::byte* pointer = pointer_to(std::get<gpu::Operand>(argument).region.start);
      starts.push_back(append_words(words_, &pointer, sizeof pointer));
    }
  }
  for (const size_t start : starts) arguments_.push_back(&words_[start]);
  const gpu::Kernel& kernel = launch.kernel;
  call_ = {static_cast<const Module&>(kernel.build->program()).function(name_, kernel.pool_bytes),
           {words_[0], 1, 1},
           {static_cast<unsigned>(kernel.group), 1, 1},
           static_cast<unsigned>(kernel.pool_bytes),
           arguments_.data()};
}

void PreparedLaunch::enqueue() {
  const Current current(context_);
  driver().launch.about(name_, call_.function, call_.grid[0], 1, 1, call_.block[0], 1, 1,
                        call_.shared_bytes, stream_, call_.arguments, nullptr);
}

}  // namespace plait::cuda
