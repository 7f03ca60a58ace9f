#include "report/printable.h"

namespace plait {

size_t printable_length(std::string_view text) {
  const Character first = first_character(text);
  return first.is_printable ? first.bytes.size() : 0;
}

std::string_view first_characters(std::string_view text, size_t count) {
  size_t end = 0;
  for (; count > 0 && end < text.size(); --count) {
    end += first_character(text.substr(end)).bytes.size();
  }
  return text.substr(0, end);
}

size_t width_of(std::string_view text) {
  size_t width = 0;
  for (; !text.empty(); ++width) text.remove_prefix(first_character(text).bytes.size());
  return width;
}

}  // namespace plait
