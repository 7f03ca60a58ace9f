// Names come from untrusted files, so in all that is shown, control characters and bytes that are
// not UTF-8 turn into escapes such as \x1b.
#pragma once

#include <string>
#include <string_view>

namespace plait {

// The length of the UTF-8 character that `text` starts with; 0 if it is malformed or a control.
size_t printable_length(std::string_view text);

std::string printable(std::string_view text);

// A line break stays, but only before an indented line, as in a list, so that a name cannot pass
// for a message of its own.
std::string printable_message(std::string_view text);

// In characters.
size_t width_of(std::string_view text);

}  // namespace plait
