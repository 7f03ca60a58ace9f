#include "fuzz/targets.h"

#include <new>

// All tensors and arenas come from here. A model that asks for a large one is refused, as on a
// small device, and so cannot keep a run busy for long.
void* operator new(size_t size, std::align_val_t alignment, const std::nothrow_t&) noexcept {
  constexpr size_t kLargestBlock = 1 << 20;
  return size <= kLargestBlock ? operator new(size, alignment) : nullptr;
}

namespace plait::fuzz {

void Target::run(std::string_view input) const {
  succeeds([&] { function(SharedBytes::copy_of(input.data(), input.size())); });
}

std::span<const Target> targets() {
  static constexpr Target kTargets[] = {
      {"tflite", fuzz_tflite, mutate_tflite},
      {"onnx", fuzz_onnx, mutate_onnx},
      {"gguf", fuzz_gguf},
      {"nnpackage", fuzz_nnpackage},
      {"inputs", fuzz_inputs},
      {"tables", fuzz_tables},
      {"nnapi", fuzz_nnapi},
  };
  return kTargets;
}

void insist(bool promise, std::string_view what) {
  if (!promise) throw std::logic_error(format("expected that {}", what));
}

}  // namespace plait::fuzz
