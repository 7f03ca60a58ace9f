// Reads JSON, with json-c. Unlike a tree of C++ containers, its values are freed without
// allocating, so a document can be given up while memory is short.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct json_object;

namespace plait {

// A part of a document, which must outlive it. Asked for another type than its own, it has nothing.
class JsonValue {
 public:
  explicit JsonValue(json_object* value) : value_(value) {}

  bool is_null() const { return value_ == nullptr; }
  bool is_array() const;
  bool is_object() const;

  std::optional<bool> boolean() const;
  // Beyond the range of the type, the nearest.
  std::optional<int64_t> integer() const;
  std::optional<double> number() const;
  std::optional<std::string_view> string() const;

  // An array's items. A lone value counts as a list of one, and null as an empty one.
  std::vector<JsonValue> list() const;
  std::vector<std::string> keys() const;
  // Null if there is no such member.
  JsonValue operator[](const std::string& key) const;

 private:
  json_object* value_;
};

class JsonDocument {
 public:
  // `saved` is as `decode_text` takes it, and may have comments. Throws invalid_model, with the
  // line, if it is not JSON.
  explicit JsonDocument(std::string_view saved);

  JsonValue root() const { return JsonValue(root_.get()); }

 private:
  std::unique_ptr<json_object, int (*)(json_object*)> root_;
};

}  // namespace plait
