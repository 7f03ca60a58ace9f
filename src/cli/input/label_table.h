// Labels as a spreadsheet or a data frame saves them: rows of cells, of which one is the name and
// one the class's number.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "input/labels.h"

namespace plait::cli {

// As a spreadsheet quotes a cell.
std::string unquoted(std::string_view cell);

// A spreadsheet pads short rows, and empty ones, with separators.
std::string_view without_empty_cells(std::string_view row);

// Null unless it is a number that a class can have.
std::optional<int64_t> class_number(std::string_view cell);

struct LabelTable {
  ClassNames names;
  std::optional<size_t> header;  // its line's position
};

// Of a table under a header that tells which column is which, such as "name,colour,id". Null if
// there is none. Throws if a row lacks a number of its own.
std::optional<LabelTable> table_by_header(std::span<const std::string> lines);

// Of rows such as "person,0" or "person: 0". Null unless most lines are such. Throws if one is not.
std::optional<LabelTable> table_with_numbers_last(std::span<const std::string> lines);

// For lines that fit neither: throws if they are a table with a column that may number the classes.
void refuse_unexplained_numbers(std::span<const std::string> lines);

}  // namespace plait::cli
