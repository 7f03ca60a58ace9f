// Text formatting with {fmt}'s syntax, checked at compile time.
//
// Only fmt's small front end is included; its body is compiled once, in format.cpp. Any type with
// a `to_string` beside it can be an argument, and is converted only when the text is really made.
#pragma once

#include <fmt/core.h>

#include <string>
#include <utility>

namespace plait {
namespace detail {

template <class T>
decltype(auto) printable(const T& value) {
  if constexpr (requires { to_string(value); }) {
    return to_string(value);
  } else {
    return (value);
  }
}

std::string vformat(fmt::string_view pattern, fmt::format_args arguments);

template <class... Args>
std::string format_printable(fmt::string_view pattern, const Args&... args) {
  return detail::vformat(pattern, fmt::make_format_args(args...));
}

}  // namespace detail

template <class... Args>
using Pattern = fmt::format_string<decltype(detail::printable(std::declval<const Args&>()))...>;

// An object, since a function would be ambiguous with std::format wherever an argument is of std.
struct Formatter {
  template <class... Args>
  std::string operator()(Pattern<Args...> pattern, const Args&... args) const {
    return detail::format_printable(pattern, detail::printable(args)...);
  }
};
inline constexpr Formatter format;  // NOLINT(readability-identifier-naming): it is called

template <class Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text += format("{}{}", std::exchange(before, separator), item);
  }
  return text;
}

}  // namespace plait
