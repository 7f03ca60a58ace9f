#include "command.h"

#include <charconv>
#include <cmath>

#include "base/error.h"

namespace plait::cli {
namespace {

template <class T>
bool parse_whole(std::string_view text, T& value) {
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  return error == std::errc() && stop == end;
}

}  // namespace

void ModelArguments::declare(Flags& flags) {
  flags.push_back(path_flag("MODEL", "FILE", "The model file", path));
  for (const OptionSpec& spec : option_specs()) {
    flags.push_back(
        {format("--{}", spec.key), std::string(spec.value), std::string(spec.help),
         [this, key = spec.key](const std::string& value) { set_option(options, key, value); }});
  }
}

Flag switch_flag(std::string name, std::string help, bool& target) {
  return {std::move(name), "", std::move(help), [&target](const std::string&) { target = true; }};
}

Flag path_flag(std::string name, std::string value, std::string help, std::string& target) {
  return {std::move(name), std::move(value), std::move(help), [&target](const std::string& path) {
            if (path.empty()) fail(ErrorCode::invalid_argument, "expected a path; got nothing");
            target = path;
          }};
}

double parse_number(std::string_view text) {
  double number = 0;
  if (!parse_whole(text, number) || !std::isfinite(number)) {
    fail(ErrorCode::invalid_argument, "expected a number; got '{}'", text);
  }
  return number;
}

int64_t parse_count(std::string_view text) {
  int64_t count = 0;
  if (!parse_whole(text, count) || count < 1) {
    fail(ErrorCode::invalid_argument, "expected a whole number of at least 1; got '{}'", text);
  }
  return count;
}

}  // namespace plait::cli
