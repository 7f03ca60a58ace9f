#include "support/opencl.h"

#include <cstdlib>

#include "runtime/backends.h"

// A driver and its compiler keep their state until the process ends.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" __attribute__((visibility("default"))) const char* __lsan_default_suppressions() {
  return "leak:libpocl\nleak:libLLVM\nleak:libclang-cpp\nleak:libOpenCL\n";
}

// Up to Clang 16, the interceptor takes what precedes a loaded library's thread-local block for a
// header of an old glibc, if the block starts 16 bytes into a page. The leak check then crashes.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" __attribute__((visibility("default"))) const char* __asan_default_options() {
  return "intercept_tls_get_addr=0";
}

namespace plait::test {

bool has_opencl() { return PLAIT_HAS_OPENCL != 0; }

Backends opencl_backend() {
  // Never closed, since the driver may shut down first.
  static const Backends* const kOpened = new Backends(opencl_backend(KernelSearch::recall));
  return *kOpened;
}

Backends opencl_backend(KernelSearch search, Precision precision) {
  setenv("POCL_CACHE_DIR", PLAIT_DRIVER_CACHE, /*overwrite=*/0);
  const char* device = std::getenv("PLAIT_TEST_OPENCL_DEVICE");
  Backends backends;
  backends.add(open_backend("opencl",
                            {.backend_options = {{"opencl-device", device != nullptr ? device : ""},
                                                 {"precision", to_string(precision)}},
                             .kernel_search = search}));
  return backends;
}

}  // namespace plait::test
