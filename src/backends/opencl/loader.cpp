#include "backends/opencl/loader.h"

#include <dlfcn.h>

#include "base/error.h"
#include "base/shared_library.h"

namespace plait::opencl {

void* loader_symbol(const char* name) {
  // As in linking, what the process has already comes first. Oclgrind and tracers rely on that.
  if (void* present = dlsym(RTLD_DEFAULT, name)) return present;
  try {
    return load_symbol("libOpenCL.so.1", name);
  } catch (const Error& error) {
    fail(ErrorCode::unsupported,
         "{}; install an OpenCL loader and a driver (on Debian: ocl-icd-libopencl1, and your GPU "
         "maker's driver or pocl-opencl-icd)",
         error.what());
  }
}

const Loader& loader() {
  static const Loader kLoader;
  return kLoader;
}

}  // namespace plait::opencl
