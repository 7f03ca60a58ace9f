// JSON for reports: a value that is written as it is built, and is valid whatever goes into it.
#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace plait {

class Json {
 public:
  using Members = std::vector<std::pair<std::string, Json>>;

  Json() = default;  // null
  // A byte that is not part of a UTF-8 character is taken as Latin-1.
  Json(const std::string& text);
  Json(const char* text) : Json(std::string(text)) {}
  // Null unless it is finite.
  Json(double number);
  Json(std::integral auto number) : text_(std::to_string(number)) {}

  static Json object(const Members& members);

  template <class Range, class Convert>
  static Json array(const Range& items, const Convert& convert) {
    std::string text;
    for (const auto& item : items) text += (text.empty() ? "" : ", ") + Json(convert(item)).text_;
    return verbatim("[" + text + "]");
  }
  template <class Range>
  static Json array(const Range& items) {
    return array(items, [](const auto& item) { return item; });
  }

  friend const std::string& to_string(const Json& json) { return json.text_; }

 private:
  static Json verbatim(std::string text);

  std::string text_ = "null";
};

}  // namespace plait
