// What plait.convert calls.
#pragma once

#include "convert.h"

namespace plait::python {

void define_writer(nb::module_& module);

}  // namespace plait::python
