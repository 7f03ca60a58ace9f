// Text for a terminal. All that is printed passes through here, and is made printable.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/format.h"
#include "report/printable.h"

namespace plait::cli {

void print_line(std::string_view line = "");

template <class First, class... Rest>
void print_line(Pattern<First, Rest...> pattern, const First& first, const Rest&... rest) {
  print_line(format(pattern, first, rest...));
}

// To standard error, after the command's name.
void print_note(std::string_view message);

// While one lives, `print_note` prints nothing.
class MutedNotes {
 public:
  MutedNotes();
  MutedNotes(const MutedNotes&) = delete;
  MutedNotes& operator=(const MutedNotes&) = delete;
  ~MutedNotes();
};

// Such as "1.5 MiB".
std::string in_bytes(size_t bytes);

using Row = std::vector<std::string>;

// Prints indented columns. `alignment` has a '<' or a '>' for each.
void print_table(std::string_view alignment, std::vector<Row> rows);

}  // namespace plait::cli
