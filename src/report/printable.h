// Measuring and cutting the text that is shown, by characters.
#pragma once

#include "base/printable.h"

namespace plait {

// The length of the first character; 0 if it is not printable.
size_t printable_length(std::string_view text);

// No more than `count` of them.
std::string_view first_characters(std::string_view text, size_t count);

// In characters.
size_t width_of(std::string_view text);

}  // namespace plait
