#include "import/json_document.h"

#include <json-c/json_object.h>
#include <json-c/json_object_iterator.h>
#include <json-c/json_tokener.h>

#include <climits>

#include "graph/node.h"
#include "import/saved_text.h"

namespace plait {
namespace {

bool has_type(const json_object* value, json_type type) {
  return json_object_get_type(value) == type;
}

}  // namespace

bool JsonValue::is_array() const { return has_type(value_, json_type_array); }

bool JsonValue::is_object() const { return has_type(value_, json_type_object); }

std::optional<bool> JsonValue::boolean() const {
  if (!has_type(value_, json_type_boolean)) return std::nullopt;
  return json_object_get_boolean(value_) != 0;
}

std::optional<int64_t> JsonValue::integer() const {
  if (!has_type(value_, json_type_int)) return std::nullopt;
  return json_object_get_int64(value_);
}

std::optional<double> JsonValue::number() const {
  if (!has_type(value_, json_type_double) && !integer()) return std::nullopt;
  return json_object_get_double(value_);
}

std::optional<std::string_view> JsonValue::string() const {
  if (!has_type(value_, json_type_string)) return std::nullopt;
  return std::string_view(json_object_get_string(value_), json_object_get_string_len(value_));
}

std::vector<JsonValue> JsonValue::list() const {
  if (!is_array()) return std::vector(is_null() ? 0 : 1, *this);
  std::vector<JsonValue> items;
  for (size_t i = 0; i < json_object_array_length(value_); ++i) {
    items.emplace_back(json_object_array_get_idx(value_, i));
  }
  return items;
}

std::vector<std::string> JsonValue::keys() const {
  std::vector<std::string> names;
  if (!is_object()) return names;
  const json_object_iterator end = json_object_iter_end(value_);
  for (json_object_iterator member = json_object_iter_begin(value_);
       json_object_iter_equal(&member, &end) == 0; json_object_iter_next(&member)) {
    names.emplace_back(json_object_iter_peek_name(&member));
  }
  return names;
}

JsonValue JsonValue::operator[](const std::string& key) const {
  return JsonValue(json_object_object_get(value_, key.c_str()));
}

JsonDocument::JsonDocument(std::string_view saved) : root_(nullptr, json_object_put) {
  // The line break ends a last comment, and the null after it tells the parser that no more comes.
  const std::string text = decode_text(saved) + '\n';
  expect_supported(text.size() < INT_MAX, "the file is too long for JSON");
  const std::unique_ptr<json_tokener, void (*)(json_tokener*)> parser(json_tokener_new(),
                                                                      json_tokener_free);
  if (!parser) throw std::bad_alloc();
  root_.reset(json_tokener_parse_ex(parser.get(), text.c_str(), static_cast<int>(text.size() + 1)));

  const json_tokener_error error = json_tokener_get_error(parser.get());
  const size_t end = json_tokener_get_parse_end(parser.get());
  if (error == json_tokener_success && end >= text.size()) return;
  fail(ErrorCode::invalid_model, "the file is not valid JSON: line {}: {}",
       line_after(text.substr(0, std::min(end, text.size() - 1))),
       error == json_tokener_success ? "more follows its end" : json_tokener_error_desc(error));
}

}  // namespace plait
