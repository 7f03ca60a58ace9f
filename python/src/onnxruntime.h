// What plait.onnxruntime shares with the stand-in for ONNX Runtime's C library.
#pragma once

#include "convert.h"

namespace plait::python {

void define_onnxruntime(nb::module_& module);

}  // namespace plait::python
