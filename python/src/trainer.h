// The core's Trainer.
#pragma once

#include "convert.h"

namespace plait::python {

void define_trainer(nb::module_& module);

}  // namespace plait::python
