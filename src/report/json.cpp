#include "report/json.h"

#include <json-c/json_object.h>

#include <cmath>

#include "base/format.h"
#include "report/printable.h"

namespace plait {
namespace {

void expect_memory(bool succeeded) {
  if (!succeeded) throw std::bad_alloc();
}

}  // namespace

Json::Json(const std::string& text)
    : Json(owning(json_object_new_string_len(text.data(), static_cast<int>(text.size())))) {}

Json::Json(double number) {
  if (!std::isfinite(number)) return;
  *this = owning(json_object_new_double_s(number, format("{:.9g}", number).c_str()));
}

Json::Json(int64_t number) : Json(owning(json_object_new_int64(number))) {}

Json Json::object(const Members& members) {
  Json json = owning(json_object_new_object());
  for (const auto& [key, member] : members) {
    expect_memory(json_object_object_add(json.value_.get(), key.c_str(), member.value_.get()) == 0);
    json_object_get(member.value_.get());  // the object's own reference
  }
  return json;
}

Json Json::owning(json_object* value) {
  expect_memory(value != nullptr);
  Json json;
  json.value_.reset(value, json_object_put);
  return json;
}

Json Json::empty_array() { return owning(json_object_new_array()); }

void Json::append(const Json& item) {
  expect_memory(json_object_array_add(value_.get(), item.value_.get()) == 0);
  json_object_get(item.value_.get());  // the array's own reference
}

std::string to_string(const Json& json) {
  const char* written = json_object_to_json_string_ext(
      json.value_.get(), JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE);
  expect_memory(written != nullptr);
  std::string text;
  for (std::string_view rest = written; !rest.empty();) {
    const auto [bytes, code, is_printable] = first_character(rest);
    text += is_printable ? std::string(bytes) : format("\\u{:04x}", code);
    rest.remove_prefix(bytes.size());
  }
  return text;
}

}  // namespace plait
