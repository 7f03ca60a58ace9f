// Guesses what a file that is no model really is, so that the error can name the mistake.
#pragma once

#include <string>

#include "base/memory.h"

namespace plait {

// A clause such as "the file is empty", with the remedy if there is one.
std::string describe_foreign(const SharedBytes& bytes);

}  // namespace plait
