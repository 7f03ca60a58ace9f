// Taking apart what people type.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace plait {

std::string_view trim(std::string_view text);

// The trimmed parts between any of the `separators`, without the empty ones.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

// Changes ASCII letters alone, whatever the locale.
std::string in_upper_case(std::string_view text);

// Nothing unless the whole text is one decimal integer.
std::optional<int64_t> parse_integer(std::string_view text);

}  // namespace plait
