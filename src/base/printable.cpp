#include "base/printable.h"

#include <bit>

#include "base/format.h"

namespace plait {
namespace {

bool is_continuation(char byte) { return (byte & 0xc0) == 0x80; }

// Unicode's bidirectional controls, its line and paragraph separators, and its spaces of no width.
// Not the joiners at 0x200c, without which some scripts are misspelled.
bool steers_text(uint32_t code) {
  return code == 0x61c || code == 0x200b || code == 0x200e || code == 0x200f ||
         (code >= 0x2028 && code <= 0x202e) || (code >= 0x2060 && code <= 0x206f) || code == 0xfeff;
}

std::string escape_of(const Character& character) {
  return character.bytes.size() == 1 ? format("\\x{:02x}", character.code)
                                     : format("\\u{:04x}", character.code);
}

std::string escaped(std::string_view text, bool keep_lists) {
  std::string result;
  while (!text.empty()) {
    const Character next = first_character(text);
    const bool stays = next.is_printable || (keep_lists && text.starts_with("\n  "));
    result += stays ? std::string(next.bytes) : escape_of(next);
    text.remove_prefix(next.bytes.size());
  }
  return result;
}

}  // namespace

Character first_character(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  const Character lone_byte{text.substr(0, 1), lead, lead >= ' ' && lead < 0x7f};
  const size_t length = std::countl_one(lead);
  if (length < 2 || length > 4 || length > text.size()) return lone_byte;
  uint32_t code = lead & (0x7f >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (!is_continuation(byte)) return lone_byte;
    code = code << 6 | (byte & 0x3f);
  }
  // Anything lower has a shorter spelling or, in two bytes, is a control character.
  constexpr uint32_t kLowest[] = {0xa0, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xd800 && code < 0xe000;
  if (code < kLowest[length - 2] || code > 0x10ffff || is_surrogate) return lone_byte;
  return {text.substr(0, length), code, !steers_text(code)};
}

std::string printable(std::string_view text) { return escaped(text, false); }

std::string printable_message(std::string_view text) { return escaped(text, true); }

}  // namespace plait
