#include "text.h"

#include <algorithm>
#include <cstdio>

namespace plait::cli {
namespace {

int mutes = 0;

}  // namespace

MutedNotes::MutedNotes() { ++mutes; }
MutedNotes::~MutedNotes() { --mutes; }

void print_line(std::string_view line) { std::puts(printable(line).c_str()); }

void print_note(std::string_view message) {
  if (mutes > 0) return;
  std::fflush(stdout);
  std::fprintf(stderr, "plait: %s\n", printable_message(message).c_str());
}

std::string in_bytes(size_t bytes) {
  const auto size = static_cast<double>(bytes);
  if (size < 0x1p10) return format("{} bytes", bytes);
  return size < 0x1p20 ? format("{:.1f} KiB", size / 0x1p10) : format("{:.1f} MiB", size / 0x1p20);
}

void print_table(std::string_view alignment, std::vector<Row> rows) {
  constexpr size_t kWidestColumn = 60;  // a longer cell pushes only its own row
  std::vector<size_t> widths(alignment.size());
  for (Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = printable(row[i]);
      if (width_of(row[i]) <= kWidestColumn) widths[i] = std::max(widths[i], width_of(row[i]));
    }
  }
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - std::min(widths[i], width_of(row[i])), ' ');
      line += "  " + (alignment[i] == '<' ? row[i] + padding : padding + row[i]);
    }
    print_line(line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

}  // namespace plait::cli
