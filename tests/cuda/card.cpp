#include "card.h"

#include "base/shared_library.h"

namespace plait::test {

Simulation* simulation() {
  try {
    return reinterpret_cast<Simulation* (*)()>(load_symbol("libcuda.so.1", "plait_simulation"))();
  } catch (const Error&) {
    return nullptr;
  }
}

Options CardTest::options_for(Precision precision, KernelSearch search) {
  return {.threads = 1,
          .backends = {"cuda"},
          .cache_folder = PLAIT_KERNEL_CACHE,
          .backend_options = {{"precision", to_string(precision)}},
          .kernel_search = search};
}

}  // namespace plait::test
