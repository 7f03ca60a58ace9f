// A TFLite file's outline, as the plain lists and dictionaries that _core.pyi describes.
#pragma once

#include "convert.h"

namespace plait::python {

nb::tuple outline_of(const SharedBytes& content);

}  // namespace plait::python
