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

// Those of a column. Empty unless each row has one that a class can have.
std::set<int64_t> numbers_in(std::span<const std::string> rows, char separator, size_t column) {
  std::set<int64_t> numbers;
  for (const std::string& row : rows) {
    if (without_empty_cells(row).empty()) continue;
    const std::vector<std::string> cells = cells_of(row, separator);
    const auto number = column < cells.size() ? class_number(cells[column]) : std::nullopt;
    if (!number) return {};
    numbers.insert(*number);
  }
  return numbers;
}

struct LabelColumns {
  size_t number;
  size_t name;
};

// A column such as "label" may hold either.
std::optional<LabelColumns> columns_under(const std::vector<std::string>& titles,
                                          std::span<const std::string> rows, char separator) {
  auto number = find_column(
      titles, {"CLASSID", "CLASSINDEX", "CLASSIDX", "LABELID", "CATEGORYID", "ID", "INDEX", "IDX"});
  const auto name = find_column(titles, {"DISPLAYNAME", "CLASSNAME", "LABELNAME", "CATEGORYNAME",
                                         "NAME", "LABEL", "CLASS", "CATEGORY"});
  const auto either = find_column(titles, {"LABEL", "CLASS", "CATEGORY"});
  if (either && either != name && !numbers_in(rows, separator, *either).empty()) {
    const auto cell = [&](const std::string& row, size_t column) {
      const std::vector<std::string> cells = cells_of(row, separator);
      return column < cells.size() ? cells[column] : "";
    };
    const auto agrees = [&, other = number.value_or(*either)](const std::string& row) {
      return cell(row, other) == cell(row, *either);
    };
    if (number && !std::ranges::all_of(rows, agrees)) {
      fail(ErrorCode::invalid_argument,
           "both '{}' and '{}' may be the classes' numbers; remove one of those columns",
           titles[*number], titles[*either]);
    }
    number = either;
  }
  if (!number || !name) return std::nullopt;
  return LabelColumns{*number, *name};
}

std::optional<LabelTable> table_under(std::span<const std::string> lines, size_t header,
                                      char separator) {
  const std::vector<std::string> titles = cells_of(lines[header], separator);
  const auto rows = lines.subspan(header + 1);
  const std::optional<LabelColumns> found = columns_under(titles, rows, separator);
  if (!found) return std::nullopt;
  const auto parse = [&, at = *found](std::string_view line) {
    std::vector<std::string> cells = cells_of(line, separator);
    // A last name may hold the separator without quotes.
    while (at.name + 1 == titles.size() && cells.size() > titles.size()) {
      if (!cells[at.name + 1].empty()) cells[at.name] += separator + (' ' + cells[at.name + 1]);
      cells.erase(cells.begin() + static_cast<ptrdiff_t>(at.name) + 1);
    }
    cells.resize(titles.size());
    return LabelRow{class_number(cells[at.number]), cells[at.name]};
  };
  // Such a column may instead hold identifiers, as "n01440764".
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

// Years and counts are parts of the names. They neither start at 0 or 1, nor follow each other.
void refuse_unexplained_numbers(std::span<const std::string> lines) {
  constexpr size_t kMostColumns = 8;
  for (const char separator : kCellSeparators) {
    for (size_t column = 1; column < kMostColumns; ++column) {
      std::set<int64_t> numbers = numbers_in(lines, separator, column);
      if (numbers.empty()) numbers = numbers_in(lines.subspan(1), separator, column);  // a header
      if (numbers.size() < 2) continue;
      const int64_t first = *numbers.begin();
      if (first > 1 && *numbers.rbegin() - first >= std::ssize(numbers)) continue;
      fail(ErrorCode::invalid_argument,
           "column {} holds numbers, which may be the classes'; add a header such as 'name,id', or "
           "leave one name on each line",
           column + 1);
    }
  }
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
