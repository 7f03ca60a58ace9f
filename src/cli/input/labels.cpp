#include "input/labels.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>
#include <span>

#include "base/error.h"
#include "base/text.h"
#include "import/saved_text.h"
#include "input/label_table.h"
#include "report/printable.h"
#include "text.h"

namespace plait::cli {
namespace {

// Without the blank lines at the end.
std::vector<std::string> label_lines(std::string_view saved) {
  const std::string decoded = decode_text(saved);
  std::string_view text = decoded;
  text = text.substr(0, text.find_last_not_of(" \t\r\n\f\v\x1a") + 1);
  if (text.empty()) fail(ErrorCode::invalid_argument, "the file is empty; expected labels");

  std::vector<std::string> lines;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    lines.emplace_back(trim(line));
    text.remove_prefix(line.size());
    if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  }
  return lines;
}

// From "0 person", "0: person" or "0,person", but not from "7-Eleven" or "3D printer".
std::optional<std::pair<int64_t, std::string>> numbered_label(std::string_view line) {
  const size_t end = std::min(line.find_first_of(" \t:,;"), line.size());
  const std::optional<int64_t> number = class_number(line.substr(0, end));
  if (!number) return std::nullopt;
  std::string_view name = trim(without_empty_cells(line.substr(end)));
  if (name.find_first_of(":,;") == 0) name = trim(name.substr(1));
  return std::pair(*number, unquoted(name));
}

// In "0 stars", "1 star", "2 stars", it is the numbers that tell the classes apart.
bool are_mostly_one_name(const ClassNames& names) {
  std::map<std::string_view, size_t> uses;
  return std::ranges::any_of(names, [&](const auto& each) {
    const size_t count = ++uses[each.second];
    return (count > 1 || each.second.empty()) && 2 * count > names.size();
  });
}

// Empty unless each line that is not blank has a number of its own.
ClassNames numbered_labels(std::span<const std::string> lines) {
  ClassNames names;
  for (const std::string& line : lines) {
    if (without_empty_cells(line).empty()) continue;
    const auto label = numbered_label(line);
    if (!label || !names.insert(*label).second) return {};
  }
  return are_mostly_one_name(names) ? ClassNames() : names;
}

// If most lines have a number of their own but not all, tells of the first that has none.
std::optional<std::string> stray_line(const std::vector<std::string>& lines) {
  std::set<int64_t> numbers;
  std::optional<std::string> stray;
  for (size_t i = 0; i < lines.size(); ++i) {
    const auto label = numbered_label(lines[i]);
    if (without_empty_cells(lines[i]).empty() || (label && numbers.insert(label->first).second))
      continue;
    if (!stray) stray = format("line {}, '{}', has no number of its own", i + 1, lines[i]);
  }
  return 2 * numbers.size() > lines.size() ? stray : std::nullopt;
}

// Such as "id,name" above "0,person".
bool has_column_names(const std::vector<std::string>& lines) {
  if (lines.size() < 2 || numbered_label(lines[0])) return false;
  const auto next = numbered_label(lines[1]);
  return next && next->first <= 1 && lines[0].find_first_of(",;\t") != std::string::npos;
}

// From "person 0". Names may well end in numbers, so these must be exactly those of the classes.
ClassNames labels_before_numbers(std::span<const std::string> lines) {
  ClassNames names;
  for (const std::string_view line : lines) {
    const size_t space = line.rfind(' ');
    const std::optional<int64_t> number = class_number(line.substr(space + 1));
    if (space == std::string_view::npos || !number || *number >= std::ssize(lines)) return {};
    if (!names.emplace(*number, trim(line.substr(0, space))).second) return {};
  }
  return are_mostly_one_name(names) ? ClassNames() : names;
}

// From a dictionary as Python prints it, or as JSON, with an entry such as `0: 'tench',` on each
// line.
ClassNames labels_in_braces(const std::vector<std::string>& lines) {
  ClassNames names;
  for (std::string_view line : lines) {
    line.remove_prefix(std::min(line.find_first_not_of("{} \t"), line.size()));
    line = line.substr(0, line.find_last_not_of(",} \t") + 1);
    if (line.empty()) continue;
    const size_t colon = line.find(':');
    const std::optional<int64_t> number = class_number(line.substr(0, colon));
    const std::string_view name = trim(line.substr(colon + 1));
    const bool is_quoted = name.size() >= 2 && (name[0] == '"' || name[0] == '\'') &&
                           name.find(name[0], 1) == name.size() - 1;
    if (!number || !is_quoted || !names.emplace(*number, name.substr(1, name.size() - 2)).second) {
      fail(ErrorCode::invalid_argument,
           "expected one entry such as 0: \"cat\" on each line; got '{}'",
           first_characters(line, 60));
    }
  }
  return names;
}

// Without names if the lines have no numbers.
LabelTable find_label_table(const std::vector<std::string>& lines) {
  if (lines[0].starts_with('{') && lines.back().ends_with('}')) return {labels_in_braces(lines)};
  if (auto table = table_by_header(lines)) return *std::move(table);
  const bool has_header = has_column_names(lines);
  ClassNames names = numbered_labels(std::span(lines).subspan(has_header ? 1 : 0));
  if (!names.empty()) return {names, has_header ? std::optional<size_t>(0) : std::nullopt};
  if (auto table = table_with_numbers_last(lines)) return *std::move(table);
  refuse_unexplained_numbers(lines);
  return {labels_before_numbers(lines)};
}

bool counts_up(const std::vector<std::string>& lines) {
  int64_t expected = 1;
  return std::ranges::all_of(lines, [&](const std::string& line) {
    const auto label = numbered_label(line);
    return label && label->first == expected++;
  });
}

// Judged by its letters alone, so that "__background__" and "0: Background" count.
bool is_background(std::string_view label) {
  constexpr std::array kNames{"background", "bg", "dummy", "none", "unlabeled", "unlabelled"};
  std::string letters;
  for (const unsigned char c : label) {
    if (std::isalpha(c) != 0) letters += static_cast<char>(std::tolower(c));
  }
  return label.ends_with("???") || std::ranges::count(kNames, letters) > 0;
}

// The counts differ by one at most.
ClassNames names_by_line(std::vector<std::string> lines, size_t classes) {
  if (lines.size() > classes) {
    print_note(format("note: {} labels for {} classes; leaving out the first, '{}'", lines.size(),
                      classes, lines[0]));
    lines.erase(lines.begin());
  } else if (lines.size() < classes) {
    print_note(format(
        "note: {} labels for {} classes; taking class 0 for a background and class 1 for '{}'",
        lines.size(), classes, lines[0]));
    lines.insert(lines.begin(), "background");
  }
  ClassNames names;
  for (std::string& line : lines) names.emplace(names.size(), std::move(line));
  return names;
}

}  // namespace

std::string name_of_class(const ClassNames& names, int64_t index) {
  const auto found = names.find(index);
  return found != names.end() ? found->second : format("class {}", index);
}

Labels::Labels(std::string_view text, std::string source) : source_(std::move(source)) {
  const LabelTable table = with_context(
      [&] { return source_; }, [&] { return find_label_table(lines_ = label_lines(text)); });
  numbered_ = table.names;
  if (table.header) {
    print_note(format("note: taking line {} of '{}', '{}', for a header", *table.header + 1,
                      source_, lines_[*table.header]));
    lines_.clear();
  } else if (const auto stray = numbered_.empty() ? stray_line(lines_) : std::nullopt) {
    print_note(format("note: taking the numbers in '{}' for parts of the names, since {}", source_,
                      *stray));
  }
  if (!numbers_count_from_0()) return;
  lines_.clear();
  for (const auto& [number, name] : numbered_) lines_.push_back(name);
}

bool Labels::numbers_count_from_0() const {
  return !numbered_.empty() && highest_number() + 1 == std::ssize(numbered_);
}

// As in a list of categories that keeps 0 for a background, which the model does not report.
bool Labels::numbers_are_one_ahead(int64_t classes) const {
  if (numbered_.empty() || highest_number() != classes) return false;
  const auto& [number, name] = *numbered_.begin();
  return number == 1 || (number == 0 && is_background(name));
}

bool Labels::lines_fit(int64_t classes) const {
  if (lines_.empty()) return false;
  const int64_t count = std::ssize(lines_);
  return classes == count || classes == (is_background(lines_[0]) ? count - 1 : count + 1);
}

std::optional<int64_t> Labels::misfit(int64_t classes) const {
  if (lines_fit(classes)) return std::abs(classes - std::ssize(lines_));
  if (numbers_are_one_ahead(classes)) return 1;
  if (numbered_.empty() || highest_number() >= classes) return std::nullopt;
  return classes - 1 - highest_number();
}

std::string Labels::extent() const {
  if (numbered_.empty()) return format("there are {} labels", lines_.size());
  return format("there are {} labels, numbered up to {}", numbered_.size(), highest_number());
}

ClassNames Labels::names(std::optional<int64_t> classes) const {
  if (!classes) return numbered_.empty() ? names_by_line(lines_, lines_.size()) : numbered_;
  if (!misfit(*classes)) {
    fail(ErrorCode::invalid_argument,
         "{} in '{}'; expected {}, or each after its class's number if some are left out", extent(),
         source_, *classes);
  }
  if (numbered_.empty() || (numbers_count_from_0() && lines_fit(*classes))) {
    return names_by_line(lines_, *classes);
  }
  if (highest_number() < *classes) return names_by_number(*classes, 0);
  // "1 euro", "2 francs" may be names or a count. Whole lines lose nothing either way.
  const bool is_one_a_line = std::ssize(lines_) == *classes && counts_up(lines_);
  if (numbers_are_one_ahead(*classes) && !is_one_a_line) return names_by_number(*classes, 1);
  print_note(
      format("note: taking the numbers in '{}' for parts of the names, since the classes "
             "are 0 to {}",
             source_, *classes - 1));
  return names_by_line(lines_, *classes);
}

ClassNames Labels::names_by_number(int64_t classes, int64_t first) const {
  ClassNames names;
  for (const auto& [number, name] : numbered_) {
    if (number >= first) names[number - first] = name;
  }
  if (first > 0) {
    print_note(
        format("note: the numbers in '{}' reach {}, and the classes {}; taking 1 for class 0",
               source_, classes, classes - 1));
  } else if (std::ssize(names) < classes) {
    print_note(format("note: '{}' names {} of the {} classes, by their numbers", source_,
                      names.size(), classes));
    if (std::ssize(names) + 1 == classes) names.try_emplace(0, "background");
  }
  return names;
}

}  // namespace plait::cli
