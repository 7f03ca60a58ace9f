// Text for a terminal. Names come from untrusted files, so all that is printed passes through here,
// where control characters and bytes that are not UTF-8 turn into escapes such as \x1b.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/format.h"

namespace plait::cli {

// The length of the UTF-8 character that `text` starts with; 0 if it is malformed or a control.
size_t printable_length(std::string_view text);

std::string printable(std::string_view text);

void print_line(std::string_view line = "");

template <class First, class... Rest>
void print_line(Pattern<First, Rest...> pattern, const First& first, const Rest&... rest) {
  print_line(format<First, Rest...>(pattern, first, rest...));
}

// To standard error, after the command's name. A line break stays only before an indented line, as
// in a list, so that a name cannot pass for a message of its own.
void print_note(std::string_view message);

// Such as "1.5 MiB".
std::string in_bytes(size_t bytes);

using Row = std::vector<std::string>;

// Prints indented columns. `alignment` has a '<' or a '>' for each.
void print_table(std::string_view alignment, std::vector<Row> rows);

}  // namespace plait::cli
