#include "input/label_table.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace plait::cli {
namespace {

constexpr std::string_view kCellSeparators = ",;\t|";

std::vector<std::string> cells_of(std::string_view row, char separator) {
  std::vector<std::string> cells;
  bool is_quoted = false;
  size_t start = 0;
  for (size_t i = 0; i <= row.size(); ++i) {
    if (i < row.size() && row[i] == '"') is_quoted = !is_quoted;
    if (i < row.size() && (is_quoted || row[i] != separator)) continue;
    cells.emplace_back(trim(unquoted(trim(row.substr(start, i - start)))));
    start = i + 1;
  }
  return cells;
}

// The first of the `titles` that a cell has, judged by its letters alone.
std::optional<size_t> find_column(std::vector<std::string> header,
                                  std::initializer_list<std::string_view> titles) {
  for (std::string& cell : header) {
    std::erase_if(cell, [](unsigned char c) { return std::isalpha(c) == 0; });
    cell = in_upper_case(cell);
  }
  for (const std::string_view title : titles) {
    const auto found = std::ranges::find(header, title);
    if (found != header.end()) return found - header.begin();
  }
  return std::nullopt;
}

struct LabelRow {
  std::optional<int64_t> number;
  std::string name;
};

template <class Parse>
ClassNames read_label_rows(std::span<const std::string> lines, size_t first, const Parse& parse) {
  ClassNames names;
  for (size_t i = first; i < lines.size(); ++i) {
    if (without_empty_cells(lines[i]).empty()) continue;
    const LabelRow row = parse(lines[i]);
    if (!row.number || !names.emplace(*row.number, row.name).second) {
      fail(ErrorCode::invalid_argument,
           "line {}, '{}', has no class number of its own, as the other rows have", i + 1,
           lines[i]);
    }
  }
  return names;
}

std::optional<LabelTable> table_under(std::span<const std::string> lines, size_t header,
                                      char separator) {
  const std::vector<std::string> titles = cells_of(lines[header], separator);
  const auto number = find_column(
      titles, {"CLASSID", "CLASSINDEX", "CLASSIDX", "LABELID", "CATEGORYID", "ID", "INDEX", "IDX"});
  const auto name = find_column(titles, {"DISPLAYNAME", "CLASSNAME", "LABELNAME", "CATEGORYNAME",
                                         "NAME", "LABEL", "CLASS", "CATEGORY"});
  if (!number || !name) return std::nullopt;
  const auto parse = [&, at = std::pair(*number, *name)](std::string_view line) {
    std::vector<std::string> cells = cells_of(line, separator);
    // A last name may hold the separator without quotes.
    while (at.second + 1 == titles.size() && cells.size() > titles.size()) {
      if (!cells[at.second + 1].empty())
        cells[at.second] += separator + (' ' + cells[at.second + 1]);
      cells.erase(cells.begin() + static_cast<ptrdiff_t>(at.second) + 1);
    }
    cells.resize(titles.size());
    return LabelRow{class_number(cells[at.first]), cells[at.second]};
  };
  // Such a column may instead hold identifiers, as "n01440764".
  const auto rows = lines.subspan(header + 1);
  if (std::ranges::none_of(rows, [&](const auto& row) { return parse(row).number.has_value(); })) {
    return std::nullopt;
  }
  return LabelTable{read_label_rows(lines, header + 1, parse), header};
}

LabelRow row_with_number_last(std::string_view line, std::string_view separators) {
  line = without_empty_cells(line);
  const size_t cut = line.find_last_of(separators);
  if (cut == std::string_view::npos) return {};
  return {class_number(line.substr(cut + 1)), unquoted(trim(line.substr(0, cut)))};
}

}  // namespace

std::string unquoted(std::string_view cell) {
  if (cell.size() < 2 || cell.front() != '"' || cell.back() != '"') return std::string(cell);
  std::string text;
  for (size_t i = 1; i + 1 < cell.size(); i += cell[i] == '"' && cell[i + 1] == '"' ? 2 : 1) {
    text += cell[i];
  }
  return text;
}

std::string_view without_empty_cells(std::string_view row) {
  return row.substr(0, row.find_last_not_of(",; \t") + 1);
}

std::optional<int64_t> class_number(std::string_view cell) {
  const std::string text = unquoted(trim(cell));
  // A data frame writes whole numbers so once a column has had a gap.
  const std::optional<int64_t> number =
      parse_integer(text.ends_with(".0") ? text.substr(0, text.size() - 2) : text);
  return number && *number >= 0 && *number <= INT32_MAX ? number : std::nullopt;
}

std::optional<LabelTable> table_by_header(std::span<const std::string> lines) {
  constexpr size_t kMostTitleLines = 5;
  for (size_t i = 0; i < std::min(lines.size(), kMostTitleLines + 1); ++i) {
    for (const char separator : kCellSeparators) {
      if (auto table = table_under(lines, i, separator)) return table;
    }
  }
  return std::nullopt;
}

std::optional<LabelTable> table_with_numbers_last(std::span<const std::string> lines) {
  constexpr std::string_view kSeparators = ",;\t|:=";
  const auto parse = [&](std::string_view line) { return row_with_number_last(line, kSeparators); };
  std::set<int64_t> numbers;
  size_t rows = 0;
  for (const std::string& line : lines) {
    if (!without_empty_cells(line).empty()) ++rows;
    if (const auto number = parse(line).number) numbers.insert(*number);
  }
  const bool has_header =
      !parse(lines[0]).number && lines[0].find_first_of(kSeparators) != std::string::npos;
  // Numbers that start any higher are counts, years or the like.
  if (2 * numbers.size() <= rows - (has_header && rows > 0 ? 1 : 0) || *numbers.begin() > 1) {
    return std::nullopt;
  }
  return LabelTable{read_label_rows(lines, has_header ? 1 : 0, parse),
                    has_header ? std::optional<size_t>(0) : std::nullopt};
}

}  // namespace plait::cli
