#include "report/printable.h"

#include <algorithm>
#include <bit>
#include <cstdint>

#include "base/format.h"

namespace plait {
namespace {

std::string escaped(std::string_view text, bool keep_lists) {
  std::string result;
  while (!text.empty()) {
    const size_t length = keep_lists && text.starts_with("\n  ") ? 1 : printable_length(text);
    result += length > 0 ? std::string(text.substr(0, length))
                         : format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

bool is_continuation(char byte) { return (byte & 0xc0) == 0x80; }

}  // namespace

size_t printable_length(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return lead >= ' ' && lead != 0x7f ? 1 : 0;
  const size_t length = std::countl_one(lead);
  if (length < 2 || length > 4 || length > text.size()) return 0;
  uint32_t code = lead & (0x7f >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (!is_continuation(byte)) return 0;
    code = code << 6 | (byte & 0x3f);
  }
  // Anything lower has a shorter spelling or, in two bytes, is a control character.
  constexpr uint32_t kLowest[] = {0xa0, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xd800 && code < 0xe000;
  return code >= kLowest[length - 2] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

std::string printable(std::string_view text) { return escaped(text, false); }

std::string printable_message(std::string_view text) { return escaped(text, true); }

size_t width_of(std::string_view text) {
  return text.size() - std::ranges::count_if(text, is_continuation);
}

}  // namespace plait
