// The opencl back end for tests. It is opened once, so each of its programs is built once.
#pragma once

#include "backends/plugin.h"

namespace plait::test {

// False if the plug-in is left out of the build, as -DPLAIT_OPENCL=OFF does.
bool has_opencl();

// The default device, or the one that PLAIT_TEST_OPENCL_DEVICE names. Throws if it cannot start.
// PoCL's own cache is kept in the build folder.
Backends opencl_backend();
// The same device, opened anew.
Backends opencl_backend(KernelSearch search, Precision precision = Precision::float32);

}  // namespace plait::test
