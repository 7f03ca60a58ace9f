// Custom operators whose kernels are Python objects.
#pragma once

#include "convert.h"
#include "plait/custom_op.h"

namespace plait::python {

// `kernel` is a _Kernel of _custom.py. It is borrowed, so that the garbage collector can free a
// kernel that refers to its own model.
plait_custom_op custom_op_for(const char* name, nb::handle kernel);

}  // namespace plait::python
