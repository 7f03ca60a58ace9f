#include "report/json.h"

#include <cmath>

#include "base/format.h"
#include "report/printable.h"

namespace plait {

Json::Json(const std::string& text) : text_("\"") {
  for (std::string_view rest = text; !rest.empty();) {
    const auto [bytes, code, is_printable] = first_character(rest);
    if (code == '"' || code == '\\') text_ += '\\';
    text_ += is_printable ? std::string(bytes) : format("\\u{:04x}", code);
    rest.remove_prefix(bytes.size());
  }
  text_ += '"';
}

Json::Json(double number) {
  if (std::isfinite(number)) text_ = format("{:.9g}", number);
}

Json Json::object(const Members& members) {
  std::vector<std::string> pairs;
  pairs.reserve(members.size());
  for (const auto& [key, value] : members) pairs.push_back(format("{}: {}", Json(key), value));
  return verbatim("{" + join(pairs) + "}");
}

Json Json::verbatim(std::string text) {
  Json json;
  json.text_ = std::move(text);
  return json;
}

}  // namespace plait
