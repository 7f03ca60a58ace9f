// Names come from untrusted files, so in all that is shown, control characters and bytes that are
// not UTF-8 turn into escapes such as \x1b, and what would reorder or hide text into \u202e.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace plait {

struct Character {
  std::string_view bytes;
  uint32_t code;  // at most 0xffff, unless it is printable
  bool is_printable;
};

// `text` must not be empty. What is malformed, or a C1 control, is taken a byte at a time.
Character first_character(std::string_view text);

std::string printable(std::string_view text);

// A line break stays, but only before an indented line, as in a list, so that a name cannot pass
// for a message of its own.
std::string printable_message(std::string_view text);

}  // namespace plait
