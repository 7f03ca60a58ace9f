// libFuzzer's way in. The variable PLAIT_FUZZ_TARGET names the target.
#include <algorithm>
#include <cstdlib>

#include "fuzz/targets.h"

namespace {

const plait::fuzz::Target& chosen_target() {
  static const char* const name = std::getenv("PLAIT_FUZZ_TARGET");
  for (const plait::fuzz::Target& target : plait::fuzz::targets()) {
    if (name != nullptr && target.name == name) return target;
  }
  plait::fail(plait::ErrorCode::invalid_argument, "PLAIT_FUZZ_TARGET names no target");
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

size_t LLVMFuzzerMutate(char* data, size_t size, size_t capacity);

int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  chosen_target().run({data, size});
  return 0;
}

// A share of the mutations is left to libFuzzer, to damage the container itself.
size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t capacity, unsigned seed) {
  plait::fuzz::Dice dice(seed);
  const auto mutate = chosen_target().mutate;
  while (mutate != nullptr && !dice.one_in(12)) {
    std::string file;
    plait::fuzz::succeeds([&] { file = mutate({data, size}, dice); });
    if (!file.empty() && file.size() <= capacity) return file.copy(data, capacity);
  }
  return LLVMFuzzerMutate(data, size, capacity);
}
}
// NOLINTEND(readability-identifier-naming)
