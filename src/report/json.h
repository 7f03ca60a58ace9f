// JSON for reports, built and written by json-c. It is valid whatever goes into it.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

struct json_object;

namespace plait {

// Immutable, so copies share their value.
class Json {
 public:
  using Members = std::vector<std::pair<std::string, Json>>;

  Json() = default;  // null
  Json(const std::string& text);
  Json(const char* text) : Json(std::string(text)) {}
  // Null unless it is finite.
  Json(double number);
  Json(int64_t number);
  Json(std::integral auto number) : Json(static_cast<int64_t>(number)) {}

  static Json object(const Members& members);

  template <class Range, class Convert>
  static Json array(const Range& items, const Convert& convert) {
    Json list = empty_array();
    for (const auto& item : items) list.append(Json(convert(item)));
    return list;
  }
  template <class Range>
  static Json array(const Range& items) {
    return array(items, [](const auto& item) { return item; });
  }

  // On one line. What is not printable is escaped, and a byte that is not part of a UTF-8 character
  // is taken as Latin-1.
  friend std::string to_string(const Json& json);

 private:
  // Throws if json-c could not make the value.
  static Json owning(json_object* value);
  static Json empty_array();
  void append(const Json& item);

  std::shared_ptr<json_object> value_;
};

}  // namespace plait
