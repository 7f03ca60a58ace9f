#include "report/json.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "base/format.h"
#include "report/printable.h"

namespace plait {

Json::Json(const std::string& text) : text_("\"") {
  for (std::string_view rest = text; !rest.empty();) {
    const size_t length = printable_length(rest);
    if (rest[0] == '"' || rest[0] == '\\') text_ += '\\';
    text_ += length > 0 ? std::string(rest.substr(0, length))
                        : format("\\u{:04x}", static_cast<uint8_t>(rest[0]));
    rest.remove_prefix(std::max<size_t>(length, 1));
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
