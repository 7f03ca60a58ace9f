// A file in no format at all, whose bytes are the input's.
#pragma once

#include "input/assignment.h"
#include "input/inputs.h"

namespace plait::cli {

// Throws if the size is wrong, and also if the file's content or its name tells of a well-known
// format, since a file of the right size is then only a coincidence.
Input raw_input(const InputFile& file, const Tensor& tensor);

}  // namespace plait::cli
